/* The calls of the pytest plugin, src/python/pytest_leaktrace.py. It makes them with the GIL. They are not public. */
#include "runtime/blocks/blocks.h"
#include "runtime/engine/check.h"
#include "runtime/engine/python_heap.h"
#include "runtime/engine/recoverable_check.h"
#include "runtime/os/loader.h"
#include "runtime/scan/seen_leaks.h"

/* Takes the address of any function of the interpreter's, and returns an enum python_tracking. */
EXPORT int leaktrace_pytest_begin(void *function);
/* Prints what was lost since the last call, and returns the number of blocks, or -1 if it could not check. */
EXPORT long leaktrace_pytest_check(void);
/* Keeps what the last call found out of the report at exit. */
EXPORT void leaktrace_pytest_forgive(void);

int leaktrace_pytest_begin(void *function)
{
	const struct link_map *interpreter = loader_find((uintptr_t)function).object;

	/* A test may lose one object only, and the interpreter's stacks and tables are full of dangling pointers. */
	blocks_lengthen_quarantine();
	return interpreter ? (int)python_heap_track(interpreter) : PYTHON_UNKNOWN_BUILD;
}

long leaktrace_pytest_check(void)
{
	struct snapshot own = check_snapshot(0);
	struct check_request request = { .leaves_out_resources = true, .on_definite = seen_leaks_add };
	struct check_answer answer;

	seen_leaks_begin();
	bool is_checked = recoverable_check_run(request, &own, &answer);
	size_t fresh = seen_leaks_end();

	return !is_checked ? -1 : fresh ? (long)answer.blocks : 0;
}

void leaktrace_pytest_forgive(void)
{
	seen_leaks_forgive_last();
}
