/*
 * The file that EVENTS names. It is opened for each write, so the program never meets a descriptor of ours, and only
 * appended to, so the processes of a tree can share it.
 */
#pragma once

#include "runtime/os/compiler.h"

/* Starts the file afresh, unless a running process logs to it. Returns 0 or -errno. */
int event_file_claim(void);

const char *event_file_path(void);

enum event_file_result {
	FILE_WRITTEN,
	FILE_BUSY,  /* there is no descriptor to be had just now */
	FILE_FAILED /* this has been reported, and nothing more will be written */
};

/* Appends whole rows, or none. Hold the lock. With `is_last_chance`, being busy is a failure. */
enum event_file_result event_file_append(const char *rows, size_t size, bool is_last_chance);

/* Reports that the log ends here, because of `error` (-errno). */
void event_file_fail(int error);
