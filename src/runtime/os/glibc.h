/*
 * What the runtime knows about the internals of glibc 2.28 and later. Layouts are found at run time, and nothing
 * depends on the headers that it was built with. A "descriptor" is the address of a struct pthread.
 */
#pragma once

#include "runtime/os/local.h"

#include <spawn.h>

/* glibc's SIGSETXID: the one signal that no thread can block or wait for through libc. */
enum { GLIBC_BROADCAST_SIGNAL = 33 };

/* Call on the main thread. Returns what this libc lacks of all that is needed, or NULL. */
const char *glibc_start(void);
/* The same on any thread of a running process. */
const char *glibc_start_late(void);

char **glibc_startup_arguments(void);

/*
 * Makes dlopen usable in the runtime's constructor, which runs before libc's and passes its own arguments here.
 * Otherwise dlopen would run libc's constructors with no arguments and no environment.
 */
void glibc_initialise_early(int count, char **arguments, char **environment);

uintptr_t glibc_self(void);
bool glibc_is_main_thread(uintptr_t descriptor);

/* Whether glibc has never started a thread. An old one does not say, so call the second function whenever it does. */
bool glibc_is_single_threaded(void);
void glibc_note_new_thread(void);
/* Call before a second libc is loaded. The first does not learn of its threads, and would take no locks in malloc. */
void glibc_expect_foreign_threads(void);

/* Where a thread's stack may lie, without its TLS; empty if unknown. */
struct range glibc_stack_of(uintptr_t descriptor);

/* The functions below read memory that a running thread may unmap: call them under fault_try(). */

/* Visits every thread that has not been joined. False if the lists changed under it. */
bool glibc_each_thread(void (*visit)(uintptr_t descriptor, void *data), void *data);

/* 0 if the thread has finished, or has yet to start. */
int glibc_tid_of(uintptr_t descriptor);
/* Whether the thread has run, and has finished. */
bool glibc_has_ended(uintptr_t descriptor);
struct local *glibc_local_of(uintptr_t descriptor);

/* The descriptor with the static TLS, and the vector that points to the dynamic TLS. */
struct range glibc_tls_of(uintptr_t descriptor);
struct range glibc_dtv_of(uintptr_t descriptor);

/* A thread's counterpart of an address in the main thread's static TLS. */
uintptr_t glibc_tls_counterpart(uintptr_t descriptor, uintptr_t address);

/* Visits the descriptor of each open FILE. */
void glibc_each_stream(void (*visit)(int descriptor, void *data), void *data);

/* Changes `directory` and `folder` to where the file actions, which may be NULL, start a spawned program. */
void glibc_spawn_directory(const posix_spawn_file_actions_t *actions, int *directory, const char **folder);

/* malloc's main arena, which lies among libc's data. Say whether malloc has been called. Empty if not found. */
struct range glibc_find_main_arena(bool is_in_use);

/* The layout of struct mallinfo2. */
struct heap_figures {
	size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

/* What the allocator behind the wrappers says of itself. */
struct heap_figures glibc_heap_figures(void);

/*
 * CLOCK_MONOTONIC in ns, as a rule without a system call, and out of reach of preloads that fake the time. 0 if a
 * seccomp filter forbids it.
 */
uint64_t glibc_monotonic_time(void);
/* The same as of the kernel's last tick, which is several times quicker and does not read the processor's clock. */
uint64_t glibc_coarse_time(void);
