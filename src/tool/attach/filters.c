#include "tool/attach/filters.h"

#include "common/bpf.h"
#include "tool/attach/task.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYSTEM_CALLS = 512, SOME_DESCRIPTOR = 3, SOME_SIZE = 4096 };

/* From the mildest. */
enum outcome { ALLOWED, FAILS, HARMFUL };

bool filters_can_be_read(void)
{
	g_autofree char *status = task_read(getpid(), "status", NULL);

	return !task_number(status, "Seccomp") &&
	       g_ascii_strtoull(task_field(status, "CapEff"), NULL, 16) >> CAP_SYS_ADMIN & 1;
}

bool filters_read(struct attach_filters *filters, int thread)
{
	size_t used = 0;

	for (filters->count = 0; filters->count < ATTACH_MAX_FILTERS; filters->count++) {
		void *index = GUINT_TO_POINTER(filters->count);
		long length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, NULL);

		if (length < 0)
			return filters->count && errno == ENOENT;
		/* A filter that is added meanwhile does not change the numbers of the others. */
		if (used + (size_t)length > ATTACH_MAX_INSTRUCTIONS ||
		    ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, filters->instructions + used) != length)
			return false;
		filters->lengths[filters->count] = (uint16_t)length;
		used += (size_t)length;
	}
	return false;
}

static enum outcome evaluate(const struct attach_filters *filters, int number, const long *arguments)
{
	struct seccomp_data call = { number, AUDIT_ARCH_X86_64 };
	const struct sock_filter *program = filters->instructions;
	enum outcome worst = ALLOWED;

	memcpy(call.args, arguments, sizeof call.args);
	for (size_t i = 0; i < filters->count; program += filters->lengths[i++]) {
		uint32_t action = bpf_run(program, filters->lengths[i], &call, sizeof call) & SECCOMP_RET_ACTION_FULL;

		if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
			worst = MAX(worst, action == SECCOMP_RET_ERRNO ? FAILS : HARMFUL);
	}
	return worst;
}

bool filters_allow(const struct attach_filters *filters, int number)
{
	return evaluate(filters, number, (const long[6]){ 0 }) == ALLOWED;
}

/* The calls of the stub, dlopen and malloc, and those without which the runtime cannot start. */
const char *filters_find_obstacle(const struct attach_filters *filters)
{
#define CALL(name, tolerated, ...)            \
	{                                     \
#name, SYS_##name, tolerated, \
		{                             \
			__VA_ARGS__           \
		}                             \
	}
	static const struct {
		const char *name;
		int number;
		enum outcome tolerated;
		long arguments[6];
	} calls[] = {
		CALL(rt_sigprocmask, ALLOWED, SIG_SETMASK),
		CALL(rt_sigaction, ALLOWED, 0),
		CALL(rt_sigreturn, ALLOWED, 0),
		CALL(mmap, ALLOWED, 0, SOME_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1),
		CALL(mmap, ALLOWED, 0, SOME_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1),
		CALL(mmap, ALLOWED, 0, SOME_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_DENYWRITE, SOME_DESCRIPTOR),
		CALL(mmap, ALLOWED, 0, SOME_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_DENYWRITE | MAP_FIXED,
		     SOME_DESCRIPTOR),
		CALL(mprotect, ALLOWED, 0, SOME_SIZE, PROT_READ),
		CALL(mprotect, ALLOWED, 0, SOME_SIZE, PROT_READ | PROT_WRITE),
		CALL(mprotect, FAILS, 0, SOME_SIZE, PROT_NONE),
		CALL(munmap, ALLOWED, 0, SOME_SIZE),
		CALL(madvise, ALLOWED, 0, SOME_SIZE, MADV_WIPEONFORK),
		CALL(openat, ALLOWED, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC),
		CALL(read, ALLOWED, SOME_DESCRIPTOR),
		CALL(pread64, FAILS, SOME_DESCRIPTOR),
		CALL(fstat, FAILS, SOME_DESCRIPTOR),
		CALL(newfstatat, FAILS, SOME_DESCRIPTOR, 0, 0, AT_EMPTY_PATH),
		CALL(close, ALLOWED, SOME_DESCRIPTOR),
		CALL(futex, ALLOWED, 0, FUTEX_WAIT_PRIVATE),
		CALL(futex, ALLOWED, 0, FUTEX_WAKE_PRIVATE),
		CALL(futex, ALLOWED, 0, FUTEX_WAKE_OP_PRIVATE),
		CALL(getpid, ALLOWED, 0),
		CALL(brk, FAILS, 0),
		CALL(sched_getaffinity, FAILS, 0),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (evaluate(filters, calls[i].number, calls[i].arguments) > calls[i].tolerated)
			return calls[i].name;
	return NULL;
}

/* Every filter kills for the calls of another ABI, so it takes a look at each call, with few and with many flags. */
bool filters_can_kill(const struct attach_filters *filters)
{
	for (int number = 0; number < SYSTEM_CALLS; number++)
		if (evaluate(filters, number, (const long[6]){ 0 }) == HARMFUL ||
		    evaluate(filters, number, (const long[6]){ -1, -1, -1, -1, -1, -1 }) == HARMFUL)
			return true;
	return false;
}
