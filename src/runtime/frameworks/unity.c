/*
 * Unity keeps the name of the last test that it started in the global `Unity`, and leaves it there. The test has ended
 * when the main thread's stack no longer passes through the function that ran it.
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

/* Set at start-up. */
static const volatile uintptr_t *state;
static struct range runners[COUNT_OF(runner_names)];
static const struct local *main_thread;

static _Atomic uint64_t seen;

/* Reading the executable's symbol table takes longer than the rest of the start-up, so its imports are asked first. */
static bool may_have_unity(void)
{
	const struct link_map *program = _r_debug.r_map;

	return (symbols_imports(program, "_setjmp") &&
		(symbols_imports(program, "putchar") || symbols_imports(program, "putc"))) ||
	       symbols_first("UnityBegin").address;
}

bool unity_attach(void)
{
	/* An unsampled block has no stack to tell whether its test has ended. */
	if (settings.sample || !may_have_unity())
		return false;
	struct range found = program_symbols_extent("Unity", STT_OBJECT, sizeof(jmp_buf));
	bool has_runner = false;

	for (size_t i = 0; found.start && i < COUNT_OF(runners); i++) {
		runners[i] = program_symbols_extent(runner_names[i], STT_FUNC, 1);
		has_runner |= runners[i].start != 0;
	}
	state = has_runner ? (const volatile uintptr_t *)found.start : NULL;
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

static bool has_runner(const struct walk *walk)
{
	for (const struct step *step = walk->steps; step < walk->steps + walk->depth; step++)
		for (size_t i = 0; i < COUNT_OF(runners); i++)
			if (range_holds(runners[i], step->pc - 1))
				return true;
	return false;
}

/* Every change of test makes the predictor forget, so the first stack on the other side of a runner is walked. */
void unity_see_stack(const struct walk *walk)
{
	if (!state || main_thread != &local || walk->cut)
		return;
	bool is_in_test = has_runner(walk);

	if (is_in_test && !test_case_current())
		begin_test();
	else if (!is_in_test && test_case_current())
		test_case_set(NULL);
}
