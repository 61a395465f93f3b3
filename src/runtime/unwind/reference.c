#include "runtime/unwind/reference.h"

#include "runtime/os/arch.h"
#include "runtime/os/process.h"

#include <dlfcn.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

/* libunwind's names are macros for symbols with the architecture in them. */
#define SPELLING(name) #name
#define LOOK_UP(library, function) ((__typeof__(&(function)))dlsym(library, SPELLING(function)))

static __typeof__(&unw_init_local) init_local;
static __typeof__(&unw_get_reg) get_register;
static __typeof__(&unw_step) _Atomic step;

void reference_load(void)
{
	static atomic_flag tried;

	if (atomic_flag_test_and_set(&tried))
		return;
	/* Kept local: it also defines _Unwind_*, and would take over the program's exceptions. */
	void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

	if (!library) {
		process_give_up("VERIFY_STACKS needs libunwind.so.8; install libunwind8");
		return;
	}
	init_local = LOOK_UP(library, unw_init_local);
	get_register = LOOK_UP(library, unw_get_reg);
	step = LOOK_UP(library, unw_step);
}

bool reference_is_loaded(void)
{
	return step;
}

size_t reference_walk(uintptr_t sp, uintptr_t *addresses, size_t limit)
{
	unw_context_t context;
	unw_cursor_t cursor;
	size_t count = 0;

	/* On both architectures libunwind's context starts like libc's, and this one is no macro over a hidden symbol.
	 */
	_Static_assert(sizeof(unw_context_t) <= sizeof(ucontext_t), "libunwind's context must fit libc's");
	ucontext_t own;

	getcontext(&own);
	__builtin_memcpy(&context, &own, sizeof context);
	if (init_local(&cursor, &context) != 0)
		return 0;
	while (count < limit && step(&cursor) > 0) {
		unw_word_t frame_sp = 0, pc = 0;

		get_register(&cursor, UNW_REG_SP, &frame_sp);
		get_register(&cursor, UNW_REG_IP, &pc);
		if (count || frame_sp == sp)
			addresses[count++] = machine_code_address(pc);
	}
	return count;
}
