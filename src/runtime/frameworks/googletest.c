/*
 * GoogleTest keeps the running test in UnitTestImpl::current_test_info_. It sets that, and then allocates the test's
 * fixture. That stack comes only once in a test, so it is never predicted: a look at each walk notices the change
 * before any of the test's code has run. Likewise, no stack after the end of a test has come during it.
 */
#include "runtime/frameworks/adapters.h"

#include "runtime/blocks/blocks.h"
#include "runtime/os/local.h"

enum { WORD = sizeof(uintptr_t), LEAST_WORDS = 32, MOST_WORDS = 160, SEARCHED_STACK = 512 };

/* The thread that runs the tests, or NULL. Only that thread touches the rest. */
static struct local *_Atomic runner;
static struct block state; /* the UnitTestImpl */
static size_t slot;        /* the index of current_test_info_ in it; 0 until the first test shows it */
static uintptr_t seen[MOST_WORDS] BULKY;

/* Near its start lie two default reporters that each point back to it, and then a pointer to the first of them. */
static bool is_state(struct peek *peek, uintptr_t address, struct block *block)
{
	if (address % WORD || !blocks_find(address, block) || !(block->state & BLOCK_LIVE) ||
	    block->size < LEAST_WORDS * WORD)
		return false;
	for (size_t i = 3; i < 10; i++)
		if (peek_word(peek, address, i) == address && peek_word(peek, address, i + 2) == address &&
		    peek_word(peek, address, i + 3) == address + (i - 1) * WORD)
			return true;
	return false;
}

bool googletest_attach(struct caller caller)
{
	struct locals locals = peek_locals(caller, SEARCHED_STACK);
	struct peek peek = { 0 };
	struct block block;

	for (size_t i = 0; i < locals.count; i++) {
		if (is_state(&peek, peek_local(&peek, &locals, i), &block)) {
			state = block;
			slot = 0;
			runner = &local;
			return true;
		}
	}
	return false;
}

/* A TestInfo starts with the names of its suite and of itself. */
static NOINLINE void note_test(uintptr_t info)
{
	char buffer[TEST_NAME_SIZE];
	struct text name = TEXT_OVER(buffer);
	struct peek peek = { 0 };
	size_t size = peek_cpp_string(&peek, info, &name);

	text_add(&name, ".");
	test_case_set(size && peek_cpp_string(&peek, info + size, &name) ? buffer : NULL);
	seen[slot] = info;
}

/* The member's place differs between versions. It follows current_test_suite_, whose object has the same name. */
static NOINLINE void find_slot(const volatile uintptr_t *words)
{
	struct peek peek = { 0 };

	for (size_t i = 1; !slot && i < smaller(state.size / WORD, MOST_WORDS); i++) {
		if (words[i] == seen[i])
			continue;
		seen[i] = words[i];
		if (peek_same_cpp_strings(&peek, words[i - 1] + WORD, seen[i]) &&
		    peek_is_polymorphic(&peek, words[i - 1]))
			note_test(seen[slot = i]);
	}
}

void googletest_poll(void)
{
	struct block block;

	if (LOAD_RELAXED(&runner) != &local)
		return;
	const volatile uintptr_t *words = (const volatile uintptr_t *)state.address;

	/* A static destructor deletes it, and the program may allocate after that. */
	if (unlikely(!blocks_find(state.address, &block) || !(block.state & BLOCK_LIVE) || block.size != state.size)) {
		runner = NULL;
		test_case_set(NULL);
	} else if (unlikely(!slot)) {
		find_slot(words);
	} else if (unlikely(words[slot] != seen[slot])) {
		note_test(words[slot]);
	}
}
