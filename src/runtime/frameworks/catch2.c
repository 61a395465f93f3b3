/*
 * Catch2's RunContext lies on the stack. Its members m_activeTestCase and m_testCaseTracker follow each other, and both
 * lead to a copy of the test's name: the first directly in version 2, and through a TestCaseHandle in version 3.
 */
#include "runtime/frameworks/adapters.h"

enum { WORD = sizeof(uintptr_t), SEARCHED_STACK = 2048, FURTHEST_MEMBER = 8 };

/* Only the thread that runs the tests gets here. */
static uintptr_t last_found;

static bool read_test(struct peek *peek, uintptr_t members, struct text *name)
{
	uintptr_t test = peek_word(peek, members, 0), tracker = peek_word(peek, members, 1);

	return test && tracker &&
	       (peek_same_cpp_strings(peek, tracker + WORD, test) ||
		peek_same_cpp_strings(peek, tracker + WORD, peek_word(peek, test, 0))) &&
	       peek_is_polymorphic(peek, tracker) && peek_cpp_string(peek, tracker + WORD, name);
}

/* Tells the members from copies of them among the local variables, which may be stale by the next test. */
static bool is_in_object(struct peek *peek, uintptr_t members)
{
	for (size_t back = 1; back <= FURTHEST_MEMBER; back++)
		if (peek_is_polymorphic(peek, members - back * WORD))
			return true;
	return false;
}

bool catch2_find_test(struct caller caller, struct text *name)
{
	struct peek peek = { 0 };

	if (last_found > caller.sp && read_test(&peek, last_found, name))
		return true;
	for (uintptr_t at = caller.sp + SEARCHED_STACK * WORD; at > caller.sp; at -= WORD) {
		*name = text_over(name->data, name->capacity);
		if (read_test(&peek, at, name) && is_in_object(&peek, at)) {
			last_found = at;
			return true;
		}
	}
	return false;
}
