/* Runs the leaktrace command on the runtime's behalf; see common/run_protocol.h. */
#pragma once

enum { LAUNCH_FAILED = -1 };

void launcher_start(void);

/*
 * Returns the command's exit status, or LAUNCH_FAILED if it is missing, crashed or took too long. `input` and `errors`
 * become its descriptors 0 and 2; either may be -1. No other thread may be running.
 */
int launcher_run(const char *subcommand, int input, int errors);
