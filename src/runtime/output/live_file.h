/*
 * The mapped file of a LIVE process; see common/live_format.h. No descriptor stays open. Without a file, and in a
 * vfork child, the functions that change it do nothing.
 */
#pragma once

#include "common/live_format.h"

#include <stdbool.h>
#include <sys/types.h>

/* Call while there is one thread. On failure it adds a notice to the report and returns NULL. */
struct live_header *live_file_create(void);

bool live_file_exists(void);
/* Whether it lies in DIR, rather than in a directory that was the second choice. */
bool live_file_is_in_dir(void);

/* A forked child unmaps its parent's file. */
void live_file_restart_in_child(void);

/*
 * Adds a zeroed record of at least `size` bytes that ends at a multiple of `alignment`, and returns the start of its
 * contents, or NULL if there is no room. Readers see it after live_file_commit(). Call both under the lock.
 */
void *live_file_append(uint32_t type, size_t size, size_t alignment);
void live_file_commit(void);

/* At the end of the process, and before exec. */
void live_file_remove(void);

/* After an exec that failed. */
void live_file_restore(void);

/* The runtime has read one more seccomp filter of the process's first thread. A later file starts with the count. */
void live_file_count_filter(void);

/* Changes the file's owner. Call while the process still has the right to. */
void live_file_hand_over(uid_t user);

/* In a copy of the process: replaces the file by memory that holds what it does now. */
bool live_file_make_private(void);
