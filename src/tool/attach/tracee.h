/*
 * One thread, stopped with ptrace and let go again so that it cannot tell. The others run on. If this process dies at
 * any point, the kernel lets the thread go, with any signal that it was about to get.
 */
#pragma once

#include "tool/attach/image.h"

#include <sys/user.h>

struct tracee {
	int id;
	const struct image *image;
	gint64 deadline;                   /* of all waits for it. A timer must interrupt them now and then. */
	struct user_regs_struct registers; /* as the program had them */
	gint64 wait_began;                 /* at the latest, if it is in a wait */
	bool forbids_restart;              /* its seccomp filter may not allow restart_syscall */
	int signal;                        /* that it was about to get when it last stopped, or 0 */
};

enum tracee_stop {
	TRACEE_INTERRUPTED,
	TRACEE_AT_SYSTEM_CALL, /* at its start or its end */
	TRACEE_SIGNALLED,
	TRACEE_SUSPENDED, /* by SIGSTOP or the like */
	TRACEE_GONE,      /* this one and those below leave nothing to release */
	TRACEE_FORBIDDEN,
	TRACEE_OVERDUE, /* it stays traced until this process ends */
};

/* Set the first three fields. `number` is the system call that the thread has just been seen in, or -1. */
enum tracee_stop tracee_stop(struct tracee *tracee, long number);
/* Lets it run to its next system call, with `signal`. */
enum tracee_stop tracee_run(struct tracee *tracee);
/* From a stop at a system call to one at which it can be released. */
enum tracee_stop tracee_interrupt(struct tracee *tracee);
/* Gives it back the program's registers. It must not be stopped at a system call. */
void tracee_release(struct tracee *tracee);

/* Whether the stop found it blocked in a system call. */
bool tracee_is_waiting(const struct tracee *tracee);
/* The registers with which it could go on without the kernel's help. */
struct user_regs_struct tracee_resumed(const struct tracee *tracee);
