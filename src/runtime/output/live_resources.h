/*
 * Keeps a LIVE process's mappings, threads and descriptors in its file, each with its stack; see struct live_resource.
 * Call inside a section, after the change. Without LIVE these do nothing.
 */
#pragma once

#include "runtime/blocks/block.h"

/* These two copy what resources/ has recorded. */
void live_resources_update_mappings(void);
void live_resources_update_descriptor(int descriptor);

/* Counts the threads that were joined or detached. It needs no section. */
uint64_t live_resources_releases(void);
/* `releases` is from before the call that started the thread, which may have detached itself since. */
void live_resources_add_thread(uintptr_t thread, context_id site, bool is_joinable, uint64_t releases);
void live_resources_release_thread(uintptr_t thread);

/* A forked child has its parent's mappings and descriptors, and none of its threads. */
void live_resources_restart_in_child(void);
