/*
 * Whether a program can load the library at all. musl's loader, and glibc's before 2.35, refuse to start a program
 * that has it in LD_PRELOAD, so such a one must be started without. Nothing here allocates.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The caller's way to files. `open` and `read_at` return a negative number on failure. */
struct file_access {
	int (*open)(const char *path);
	ssize_t (*read_at)(int descriptor, void *buffer, size_t size, off_t offset);
	void (*close)(int descriptor);
};

/* Follows a script to its interpreter. False for what cannot be read, and for what ignores the preload anyway. */
bool program_file_rejects_library(const char *path, const struct file_access *files);
