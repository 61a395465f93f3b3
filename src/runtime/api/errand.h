/* Prints, and runs the command, for a program that goes on afterwards. */
#pragma once

#include "common/text.h"

/* Where the API prints: the standard error that the process started with, if that is known. */
int errand_output(void);

/* Ends the line, prints it and empties it. */
void errand_print(struct text *line);

/* A file in memory for a trace, or -errno. */
int errand_open(void);

/* Runs a subcommand on the trace, and returns whether it succeeded. Call during a turn: see findings.h. */
bool errand_run(const char *subcommand, int trace);
