/*
 * cmocka runs a test, and each of its fixtures, through a function that is given the test's name and the address of its
 * state. That is a member of an array's element, in which the member before it points to a name and a function.
 */
#include "runtime/frameworks/adapters.h"

#include "runtime/blocks/blocks.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum { WORD = sizeof(uintptr_t), LARGEST_ARRAY = 1 << 20 };

static bool runs_group_fixture(struct peek *peek, const struct locals *frame)
{
	static const char prefix[] = "cmocka_group_";

	for (size_t i = 0; i < frame->count; i++) {
		char start[sizeof prefix];
		struct text text = TEXT_OVER(start);

		if (peek_c_string(peek, peek_local(peek, frame, i), &text) && strcmp(start, prefix) == 0)
			return true;
	}
	return false;
}

/* The array of an earlier group has been freed. */
static bool is_in_live_block(uintptr_t address)
{
	struct block block;

	return blocks_find_around(address, LARGEST_ARRAY, &block) && block.state & BLOCK_LIVE;
}

bool cmocka_find_test(struct caller caller, struct text *name)
{
	struct locals frame = peek_locals(caller, 0);
	struct peek peek = { 0 };
	uintptr_t running = 0, running_name = 0;

	if (runs_group_fixture(&peek, &frame))
		return false;
	/* Stale words may lead to earlier tests, which lie lower in the array. */
	for (size_t i = 0; i < frame.count; i++) {
		uintptr_t state = peek_local(&peek, &frame, i), test = peek_word(&peek, state - WORD, 0);

		if (state > running && peek_has_local(&peek, &frame, peek_word(&peek, test, 0)) &&
		    modules_is_code(peek_word(&peek, test, 1)) && is_in_live_block(state)) {
			running = state;
			running_name = peek_word(&peek, test, 0);
		}
	}
	return peek_c_string(&peek, running_name, name);
}
