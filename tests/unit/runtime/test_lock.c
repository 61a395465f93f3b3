#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/arch.h"
#include "runtime/os/system.h"

#include <check.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

Suite *unit_suite(void);

_Thread_local struct local local;

void process_give_up(const char *reason)
{
	(void)reason;
	abort();
}

long system_make_call(long number, long a, long b, long c, long d, long e, long f)
{
	return machine_syscall(number, a, b, c, d, e, f);
}

void system_sleep(uint64_t nanoseconds)
{
	(void)nanoseconds;
}

static void take_and_release(int signal)
{
	(void)signal;
	lock_acquire();
	lock_release();
}

static _Noreturn void use_lock(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = take_and_release }, NULL);
	/* Emulators have no ptrace. */
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
		SYSCALL(SYS_kill, getpid(), SIGSTOP);
	lock_acquire();
	bool was_held = lock_is_held();

	lock_release();
	SYSCALL(SYS_exit_group, !was_held || lock_is_held());
	abort();
}

START_TEST(a_handler_may_take_it_after_any_instruction)
{
	int status = 0;

	for (int steps = 0, taken = 0; taken == steps; steps++) {
		pid_t child = fork();

		if (!child)
			use_lock();
		waitpid(child, &status, 0);
		for (taken = 0; taken <= steps && WIFSTOPPED(status); taken++) {
			ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
			waitpid(child, &status, 0);
		}
		if (WIFSTOPPED(status)) {
			ptrace(PTRACE_CONT, child, NULL, (void *)SIGUSR1);
			waitpid(child, &status, 0);
		}
		ck_assert_int_eq(status, 0);
	}
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("lock");
	TCase *tests = tcase_create("signals");

	tcase_set_timeout(tests, 120);
	tcase_add_test(tests, a_handler_may_take_it_after_any_instruction);
	suite_add_tcase(suite, tests);
	return suite;
}
