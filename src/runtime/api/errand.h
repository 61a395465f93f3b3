/* Prints, and runs the command, for a program that goes on afterwards. */
#pragma once

#include "common/text.h"

/* Where the API prints: the standard error that the process started with, if that is known. */
int errand_output(void);

/* Prints the text as one line. */
void errand_print(struct text *line);

/* A file in memory for a trace, or -errno. The file size limit holds for it too: see write_guard.h. */
int errand_open(void);

/* Runs a subcommand on the trace, and returns whether it succeeded. Call during a turn: see findings.h. */
bool errand_run(const char *subcommand, int trace);
