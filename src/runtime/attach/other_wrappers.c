#include "runtime/attach/other_wrappers.h"

#include "runtime/attach/bindings.h"
#include "runtime/base/admission.h"
#include "runtime/engine/requests.h"
#include "runtime/interpose/sandbox.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/live_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>

/* All arguments and results are integers or pointers, so one type serves. */
typedef long any_function(long a, long b, long c, long d, long e, long f);

#define DEFINE_WRAPPER(name, ...)                                                  \
	static any_function *real_##name;                                          \
	static long watched_##name(long a, long b, long c, long d, long e, long f) \
	{                                                                          \
		__VA_ARGS__;                                                       \
	}
#define REAL(name) real_##name(a, b, c, d, e, f)

static long admit(any_function *wrapper, any_function *real, const long *with)
{
	bool is_admitted = admission_enter();
	long result = (is_admitted ? wrapper : real)(with[0], with[1], with[2], with[3], with[4], with[5]);

	if (is_admitted)
		admission_leave();
	return result;
}

/* Here the names mean the library's own wrappers. */
#define MAPPINGS(X) X(mmap) X(mmap64) X(munmap) X(mremap) X(shmat) X(shmdt)
#define DEFINE_MAPPING(name) \
	DEFINE_WRAPPER(name, return admit((any_function *)(void *)(name), real_##name, (long[]){ a, b, c, d, e, f }))
MAPPINGS(DEFINE_MAPPING)

static void remove_profile(void)
{
	if (admission_enter()) {
		live_file_remove();
		admission_leave();
	}
}

static long after_failed_exec(long result)
{
	if (admission_enter()) {
		live_file_restore();
		admission_leave();
	}
	return result;
}

/* execl and its like take any number of arguments, and leave the file behind. */
#define ENDINGS(X) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat) X(_exit) X(_Exit) X(quick_exit)
#define DEFINE_ENDING(name) DEFINE_WRAPPER(name, remove_profile(); return after_failed_exec(REAL(name)))
ENDINGS(DEFINE_ENDING)

/* See interpose/loader.c. */
DEFINE_WRAPPER(_dl_allocate_tls, requests_listen(); return REAL(_dl_allocate_tls))

static long (*real_syscall)(long number, long a, long b, long c, long d, long e, long f);

static NOINLINE long confine(long number, long a, long b, long c, long d, long e)
{
	if (!admission_enter())
		return real_syscall(number, a, b, c, d, e, 0);
	long result = sandbox_system_call(number, a, b, c, d, e);

	admission_leave();
	return result;
}

DEFINE_WRAPPER(prctl, return sandbox_is_system_call(SYS_prctl, a) ? confine(SYS_prctl, a, b, c, d, e) : REAL(prctl))

/* As in the exported wrapper, any other call must be a tail call. */
static long watched_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_seccomp || (number == SYS_prctl && sandbox_is_system_call(number, a)))
		return confine(number, a, b, c, d, e);
	if (number == SYS_mmap)
		return watched_mmap(a, b, c, d, e, f);
	if (number == SYS_munmap)
		return watched_munmap(a, b, c, d, e, f);
	if (number == SYS_mremap)
		return watched_mremap(a, b, c, d, e, f);
	return real_syscall(number, a, b, c, d, e, f);
}

static void at_exit(int status, void *unused)
{
	(void)status, (void)unused;
	remove_profile();
}

void other_wrappers_start(void)
{
#define BIND(name) real_##name = bindings_add(symbols_libc(), #name, watched_##name);
	MAPPINGS(BIND)
	ENDINGS(BIND)
	BIND(prctl)
	BIND(syscall)
	real__dl_allocate_tls =
		bindings_add(symbols_first("_dl_allocate_tls").object, "_dl_allocate_tls", watched__dl_allocate_tls);
	IN_LIBC(on_exit)(at_exit, NULL);
}
