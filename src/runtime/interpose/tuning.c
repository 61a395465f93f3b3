/* Programs that tune or measure glibc's allocator must not notice the runtime's clearing and spares. */
#include "runtime/interpose/calls.h"
#include "runtime/interpose/start.h"
#include "runtime/os/symbols.h"

#include <malloc.h>

/* Other live threads give theirs up as they go on. */
static void stop_keeping_spares(void)
{
	STORE_RELAXED(&heap.keeps_spares, false);
	struct thread *self = calls_enter((uintptr_t)__builtin_dwarf_cfa());

	if (self) {
		thread_give_up_spares(self);
		section_leave();
	}
}

EXPORT int mallopt(int param, int val)
{
	start_if_needed();
	if (param == M_PERTURB && heap.kind == HEAP_GLIBC) {
		heap.clears = !val;
		stop_keeping_spares();
	}
	return NEXT(mallopt)(param, val);
}

EXPORT int malloc_trim(size_t pad)
{
	start_if_needed();
	stop_keeping_spares();
	return NEXT(malloc_trim)(pad);
}

#define DEFINE_MALLINFO(name, number)                                                          \
	EXPORT struct name name(void)                                                          \
	{                                                                                      \
		start_if_needed();                                                             \
		struct name figures = NEXT(name)();                                            \
		number spare = (number)smaller(thread_all_spares(), (size_t)figures.uordblks); \
                                                                                               \
		figures.uordblks -= spare;                                                     \
		figures.fordblks += spare;                                                     \
		return figures;                                                                \
	}

DEFINE_MALLINFO(mallinfo2, size_t)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
DEFINE_MALLINFO(mallinfo, int)
