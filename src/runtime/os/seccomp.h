/*
 * The seccomp filters that the program has installed. A filter may kill the thread or the process for a system call, so
 * the runtime evaluates them first, and does not make a call that they forbid.
 */
#pragma once

#include "runtime/os/compiler.h"

#include <linux/filter.h>

/* Set with the first filter. Those that came through exec, or by an inline system call, stay unknown. */
extern INTERNAL _Atomic bool seccomp_has_filters;

enum seccomp_reach { SECCOMP_THIS_THREAD, SECCOMP_ALL_THREADS, SECCOMP_VFORK_CHILD };
struct seccomp_filter;

/* The memory for a filter of this many instructions. Get it beforehand: the filter may forbid mmap. */
size_t seccomp_filter_size(size_t length);
/* Call once the kernel has accepted the program. */
void seccomp_add(struct seccomp_filter *filter, struct sock_fprog program, enum seccomp_reach reach);
/* Call at a thread's first allocation: of the filters that come later, it has only its own and those for all. */
void seccomp_note_thread(void);

/* Whether the calling thread would survive a system call with these six arguments. */
bool seccomp_allows(long number, const long *arguments);
/* Whether any filter is in force on the calling thread, known or not. */
bool seccomp_is_active(void);
