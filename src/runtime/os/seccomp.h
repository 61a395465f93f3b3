/*
 * The seccomp filters that the program has installed. A filter may kill the thread or the process for a system call,
 * so the runtime evaluates them first, and does not make a call that they would punish.
 */
#pragma once

#include "runtime/os/compiler.h"

#include <linux/filter.h>

/* Set with the first filter. Those that came through exec, or by an inline system call, stay unknown. */
extern INTERNAL _Atomic bool seccomp_has_filters;

/* Room for a filter of this many instructions, or NULL: memory may be out of reach once it is in force. */
struct seccomp_filter *seccomp_prepare(size_t length);
/* Call once the kernel has accepted the program. */
enum seccomp_reach { SECCOMP_THIS_THREAD, SECCOMP_ALL_THREADS, SECCOMP_VFORK_CHILD };
void seccomp_add(struct seccomp_filter *filter, const struct sock_filter *program, enum seccomp_reach reach);
/* Call at a thread's first allocation: of the filters that come later, it has only its own and those for all. */
void seccomp_note_thread(void);

/* Whether the calling thread would survive a system call with these six arguments. */
bool seccomp_allows(long number, const long *arguments);
/* Whether any filter is in force on the calling thread, known or not. */
bool seccomp_is_active(void);
