/*
 * Unity keeps the name of the last test that it started in the global `Unity`, and leaves it there. The test has ended
 * when the main thread's stack no longer passes through the function that ran it. Runners that were generated before
 * version 2.5 have none: their main() calls the fixtures, and the function that has the test's name.
 */
#include "runtime/frameworks/adapters.h"

#include "runtime/base/process.h"
#include "runtime/base/program_symbols.h"
#include "runtime/os/local.h"
#include "runtime/os/symbols.h"

#include <setjmp.h>

/* The name is the second word. The number of tests so far is among the next four, and tells of a reused buffer. */
enum { NAME_WORD = 1, WATCHED_WORDS = 6 };

/* Unity's own, that of its fixtures, and that of the runners which its script generates. */
static const char *const runner_names[] = { "UnityDefaultTestRun", "UnityTestRunner", "run_test" };
static const char *const fixture_names[] = { "setUp", "tearDown" };

/* Set at start-up. */
static const volatile uintptr_t *state;
static struct range runners[COUNT_OF(runner_names)], fixtures[COUNT_OF(fixture_names)];
static const struct local *main_thread;

static _Atomic uint64_t seen;

/* Only the main thread touches these. */
static bool has_seen_runner;
static uint64_t looked_up; /* the value of `seen` that `test_function` belongs to */
static struct range test_function;

/* Reading the executable's symbol table takes longer than the rest of the start-up, so its imports are asked first. */
static bool may_have_unity(void)
{
	const struct link_map *program = _r_debug.r_map;

	return (symbols_imports(program, "_setjmp") &&
		(symbols_imports(program, "putchar") || symbols_imports(program, "putc"))) ||
	       symbols_first("UnityBegin").address;
}

static bool find_functions(const char *const *names, struct range *functions, size_t count)
{
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		functions[i] = program_symbols_extent(names[i], STT_FUNC, 1);
		has_any |= functions[i].start != 0;
	}
	return has_any;
}

bool unity_attach(void)
{
	/* An unsampled block has no stack to tell whether its test has ended. */
	if (settings.sample || !may_have_unity())
		return false;
	struct range found = program_symbols_extent("Unity", STT_OBJECT, sizeof(jmp_buf));

	if (!found.start)
		return false;
	bool has_runner = find_functions(runner_names, runners, COUNT_OF(runners));
	bool has_fixture = find_functions(fixture_names, fixtures, COUNT_OF(fixtures));

	state = has_runner || has_fixture ? (const volatile uintptr_t *)found.start : NULL;
	main_thread = &local;
	return state;
}

static NOINLINE void begin_test(void)
{
	char buffer[TEST_NAME_SIZE];
	struct text name = TEXT_OVER(buffer);

	test_case_set(peek_c_string(&(struct peek){ 0 }, state[NAME_WORD], &name) ? buffer : NULL);
}

void unity_poll(void)
{
	uint64_t digest = 0;

	if (!state)
		return;
	for (size_t i = NAME_WORD; i < WATCHED_WORDS; i++)
		digest = hash_word(digest + state[i]);
	if (likely(digest == LOAD_RELAXED(&seen)))
		return;
	begin_test();
	/* Last, so that a thread which finds nothing new also finds the test set. */
	seen = digest;
}

static bool passes_through(const struct walk *walk, const struct range *functions, size_t count)
{
	for (const struct step *step = walk->steps; step < walk->steps + walk->depth; step++)
		for (size_t i = 0; i < count; i++)
			if (range_holds(functions[i], step->pc - 1))
				return true;
	return false;
}

static NOINLINE void look_up_test_function(void)
{
	char buffer[TEST_NAME_SIZE];
	struct text name = TEXT_OVER(buffer);

	looked_up = seen;
	test_function = peek_c_string(&(struct peek){ 0 }, state[NAME_WORD], &name)
				? program_symbols_extent(buffer, STT_FUNC, 1)
				: (struct range){ 0 };
}

static bool is_within_test(const struct walk *walk)
{
	if (passes_through(walk, runners, COUNT_OF(runners)))
		return has_seen_runner = true;
	if (has_seen_runner)
		return false;
	if (looked_up != seen)
		look_up_test_function();
	return passes_through(walk, fixtures, COUNT_OF(fixtures)) || passes_through(walk, &test_function, 1);
}

/* Every change of test makes the predictor forget, so the first stack on the other side of a runner is walked. */
void unity_see_stack(const struct walk *walk)
{
	if (!state || main_thread != &local || walk->cut)
		return;
	bool is_in_test = is_within_test(walk);

	if (is_in_test && !test_case_current())
		begin_test();
	else if (!is_in_test && test_case_current())
		test_case_set(NULL);
}
