/*
 * Finds out whether a program can load the library at all. musl's loader refuses to start a program that has the
 * library in LD_PRELOAD, so such a program must be started without it. Nothing here allocates.
 */
#pragma once

#include "common/system_call.h"

#include <stdbool.h>

enum { PROGRAM_FILE_SCRATCH = 2048 };

/*
 * Follows a script to its interpreter. Returns false for an unreadable file, and for a program that ignores LD_PRELOAD
 * anyway.
 */
bool program_file_rejects_library(const char *path, system_call *call, char scratch[PROGRAM_FILE_SCRATCH]);
