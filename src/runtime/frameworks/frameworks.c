#include "runtime/frameworks/frameworks.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/frameworks/adapters.h"

#include <string.h>

/* A program that only happens to install its handlers as Catch2 does is soon left alone. */
enum { MOST_MISSES = 3 };

/* From the frame that installs a test's handlers to the one that restores them, unless that is a handler itself. */
enum { NEARBY_FRAMES = 4096 };

uint64_t frameworks_runners;
_Atomic bool frameworks_need_stacks, frameworks_are_polled;

/* Any thread may install a handler, but only the one that runs the tests gets as far as writing these. */
static _Atomic bool has_cmocka;
static _Atomic uintptr_t cmocka_call, test_sp;
static const struct sigaction *_Atomic saved_action;
static _Atomic unsigned misses;

static void begin_watching(bool polls)
{
	frameworks_need_stacks = true;
	if (polls)
		frameworks_are_polled = frames_are_not_enough = true;
	atomic_fetch_add(&frames_generation, 1);
}

void frameworks_start(void)
{
	/* CTest sets the first, or the second when it runs for a dashboard. */
	if (process_variable(process.environment, "CTEST_INTERACTIVE_DEBUG_MODE") ||
	    process_variable(process.environment, "DASHBOARD_TEST_FROM_CTEST"))
		frameworks_runners |= RUNNER_CTEST;
	/* Older versions of Meson set only the second. The command goes on to look for the build directory. */
	if (process_variable(process.environment, "MESON_TEST_ITERATION") ||
	    process_variable(process.environment, "MALLOC_PERTURB_"))
		frameworks_runners |= RUNNER_MESON;
	if (unity_attach())
		begin_watching(true);
}

static bool enter(struct caller caller)
{
	lifecycle_start_if_needed();
	return section_enter(caller.sp);
}

/* GoogleTest reads the first as it starts to run its tests, and Check the second whenever a test case is created. */
void frameworks_note_variable(const char *name, struct caller caller)
{
	bool is_googletest = strcmp(name, "GTEST_SHARD_STATUS_FILE") == 0;

	if (strcmp(name, "CMOCKA_MESSAGE_OUTPUT") == 0)
		has_cmocka = true;
	if ((!is_googletest && strcmp(name, "CK_DEFAULT_TIMEOUT") != 0) || !enter(caller))
		return;
	if (!is_googletest)
		libcheck_attach(caller);
	else if (googletest_attach(caller))
		begin_watching(settings.sample != 0);
	section_leave();
}

static NOINLINE bool begin_test(bool (*find_test)(struct caller caller, struct text *name), struct caller caller)
{
	char buffer[TEST_NAME_SIZE];
	struct text name = TEXT_OVER(buffer);

	if (!enter(caller))
		return false;
	bool found = find_test(caller, &name);

	test_case_set(found ? buffer : NULL);
	test_sp = found ? caller.sp : 0;
	section_leave();
	return found;
}

static void end_test(struct caller caller)
{
	if (!enter(caller))
		return;
	test_case_set(NULL);
	test_sp = 0;
	section_leave();
}

/* One function of cmocka's sets the handlers, runs a test or a fixture, and restores them. */
void frameworks_note_handler(int signal, sighandler_t handler, struct caller caller)
{
	if (signal != SIGFPE || !has_cmocka)
		return;
	bool may_begin = cmocka_call ? caller.pc == cmocka_call : handler != SIG_DFL && handler != SIG_IGN;

	if (may_begin && begin_test(cmocka_find_test, caller))
		cmocka_call = caller.pc;
	else if (!may_begin && caller.sp == test_sp)
		end_test(caller);
}

static bool find_cpp_test(struct caller caller, struct text *name)
{
	static _Atomic bool is_doctest;

	if (!is_doctest && catch2_find_test(caller, name))
		return true;
	*name = text_over(name->data, name->capacity);
	is_doctest = doctest_find_test(caller, name);
	return LOAD_RELAXED(&is_doctest);
}

/*
 * Catch2 and doctest set their handlers before each test, SIGINT's first, and restore them after it. So does their
 * handler, on a stack of its own, before it raises the signal again: that crash still belongs to the test.
 */
void frameworks_note_action(int signal, const struct sigaction *action, const struct sigaction *former,
			    struct caller caller)
{
	if (signal != SIGINT || !action)
		return;
	if (action == saved_action) {
		if (caller.sp - test_sp + NEARBY_FRAMES < 2 * NEARBY_FRAMES)
			end_test(caller);
		return;
	}
	bool is_tests_own_call = test_case_current() && former != saved_action;

	if (!former || action->sa_flags != SA_ONSTACK || is_tests_own_call || misses >= MOST_MISSES)
		return;
	if (begin_test(find_cpp_test, caller))
		saved_action = former;
	else if (!saved_action)
		misses++;
}

void frameworks_poll(void)
{
	googletest_poll();
	unity_poll();
}

bool frameworks_see_stack(const struct walk *walk)
{
	const struct test_case *before = test_case_current();

	googletest_poll();
	unity_see_stack(walk);
	return test_case_current() != before;
}
