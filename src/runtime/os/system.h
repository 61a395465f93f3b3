/*
 * System calls made directly: they leave errno alone, are no cancellation points, and cannot be replaced by the
 * program or another preload. Failures come back as -errno. All are safe in signal handlers and vfork children.
 * One that a known seccomp filter does not allow is not made, and fails with EPERM.
 */
#pragma once

#include "runtime/os/compiler.h"
#include "runtime/os/newer_names.h"

#include <signal.h>
#include <sys/syscall.h>

#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
	system_make_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long system_make_call(long number, long a, long b, long c, long d, long e, long f);

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))

enum { MILLISECOND = 1000000, SECOND = 1000000000 };

typedef void signal_handler(int signal, siginfo_t *info, void *context);

/* The kernel's struct sigaction. */
struct kernel_action {
	signal_handler *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Set at start-up, before all else. */
extern INTERNAL size_t system_page_size;
void system_start(void);

int system_pid(void);
int system_tid(void);
bool system_thread_exists(int tid);

/* In nanoseconds. */
uint64_t system_clock(int clock);
void system_sleep(uint64_t nanoseconds);

/* Whether the 8 bytes at `address` can be read. */
bool system_can_read(uintptr_t address);

/* Opens with O_CLOEXEC. */
int system_open(const char *path, int flags, int mode);
void system_close(int descriptor);
/* Writes everything; returns 0 or -errno. */
int system_write(int descriptor, const void *data, size_t size);
/* The decimal number that a file starts with. */
uint64_t system_read_number(const char *path, uint64_t otherwise);
const char *system_error_text(int error);

/* Returns the former mask. */
uint64_t system_set_signal_mask(uint64_t mask);
/* The handler runs with every signal blocked. With NULL, restores the default action. */
bool system_handle_signal(int signal, signal_handler *handler, unsigned long flags, struct kernel_action *former);
void system_restore_signal(int signal, const struct kernel_action *action);
/* Sends a signal to one thread of this process, with the code SI_QUEUE. */
int system_queue_signal(int tid, int signal);

_Noreturn void system_exit(int status);
