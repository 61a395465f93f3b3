/*
 * Whether a program can load the library at all. musl's loader, and glibc's before 2.35, refuse to start a program
 * that has it in LD_PRELOAD, so such a one must be started without. Nothing here allocates.
 */
#pragma once

#include "common/system_call.h"

#include <stdbool.h>

enum { PROGRAM_FILE_SCRATCH = 2048 };

/* Follows a script to its interpreter. False for what cannot be read, and for what ignores the preload anyway. */
bool program_file_rejects_library(const char *path, system_call *call, char scratch[PROGRAM_FILE_SCRATCH]);
