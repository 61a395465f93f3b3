#include "runtime/unwind/reference.h"

#include "runtime/base/process.h"
#include "runtime/os/arch.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"

enum { MAX_OWN_FRAMES = 16 };

static int (*_Atomic backtrace)(void **addresses, int limit);

void reference_load(void)
{
	static atomic_flag tried;

	if (atomic_flag_test_and_set(&tried))
		return;
	/* Kept local: it also defines _Unwind_*, and would take over the program's exceptions. */
	backtrace = symbols_in(loader_open("libunwind.so.8"), "unw_backtrace").address;
	if (!backtrace)
		process_give_up("VERIFY_STACKS needs libunwind.so.8; install libunwind8");
}

bool reference_is_loaded(void)
{
	return backtrace;
}

size_t reference_walk(uintptr_t pc, uintptr_t *addresses, size_t limit)
{
	void *found[limit + MAX_OWN_FRAMES];
	int length = backtrace(found, (int)COUNT_OF(found));
	size_t count = 0;

	/* On arm64, libunwind gives each return address less one. */
	for (int i = 0; i < length && count < limit; i++) {
		addresses[count] = align_up(machine_code_address((uintptr_t)found[i]), INSTRUCTION_ALIGNMENT);
		count += count || addresses[count] == pc;
	}
	return count;
}
