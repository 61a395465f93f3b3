/*
 * The one descriptor that the runtime may keep open: standard error once the program has closed its own, or the journal
 * once the program can no longer open it. It has a high number, the wrappers of close skip it, and its identity is
 * checked before any use.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct file_identity {
	dev_t device;
	ino_t inode;
};

/* If a seccomp filter forbids the question, the answer is yes. */
bool file_is(int descriptor, struct file_identity identity);

/* Keeps a copy of the descriptor. */
void kept_file_set(int descriptor);
void kept_file_close(void);
/* The copy, or -1. */
int kept_file_descriptor(void);
bool kept_file_is(int descriptor);
