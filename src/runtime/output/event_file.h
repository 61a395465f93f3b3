/*
 * The file that EVENTS names. It is opened for each write, so the program never meets a descriptor of ours, and only
 * appended to, so the processes of a tree can share it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Starts the file afresh, unless a running process logs to it. Call while there is one thread. If the file cannot or
 * may not be written, it reports that there is no log; with `is_required`, it refuses to start the program.
 */
void event_file_claim(bool is_required);

enum event_file_result {
	FILE_WRITTEN,
	FILE_BUSY,  /* there is no descriptor to be had just now */
	FILE_FAILED /* this has been reported, and nothing more will be written */
};

/*
 * Appends whole rows. Hold the lock. With `is_last_chance`, being busy is a failure. So is a pipe or terminal that
 * keeps the caller waiting for seconds.
 */
enum event_file_result event_file_append(const char *rows, size_t size, bool is_last_chance);
