/* Prints, and runs the command, for a program that goes on afterwards. */
#pragma once

#include "common/text.h"

/* Where the API prints: the standard error that the process started with, if that is known. */
int command_output(void);

/* Prints the text as one line. */
void command_print(struct text *line);

/* A file in memory for a trace, or -errno. The file size limit holds for it too: see write_guard.h. */
int command_open_trace(void);

/* Runs a subcommand on the trace, and returns whether it succeeded. Call from exclusive_call(). */
bool command_run_on_trace(const char *subcommand, int trace);
