/* Programs that tune or measure glibc's allocator must not notice the runtime's clearing and thread caches. */
#include "runtime/base/lifecycle.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/os/symbols.h"
#include "runtime/record/names.h"

#include <malloc.h>

/* Other live threads empty theirs as they go on. */
static void stop_caching(void)
{
	blocks_stop_caching();
	struct thread *self = ENGINE_ENTER();

	if (self) {
		thread_empty_caches(self);
		section_leave();
	}
}

EXPORT int mallopt(int param, int val)
{
	lifecycle_start_if_needed();
	if (param == M_PERTURB && allocator_note_fill(val))
		stop_caching();
	return NEXT(mallopt)(param, val);
}

EXPORT int malloc_trim(size_t pad)
{
	lifecycle_start_if_needed();
	stop_caching();
	return NEXT(malloc_trim)(pad);
}

#define DEFINE_MALLINFO(name, number)                                                                 \
	EXPORT struct name name(void)                                                                 \
	{                                                                                             \
		lifecycle_start_if_needed();                                                          \
		struct name figures = NEXT(name)();                                                   \
		number cached = (number)smaller(thread_all_cached_bytes(), (size_t)figures.uordblks); \
                                                                                                      \
		figures.uordblks -= cached;                                                           \
		figures.fordblks += cached;                                                           \
		return figures;                                                                       \
	}

DEFINE_MALLINFO(mallinfo2, size_t)

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
DEFINE_MALLINFO(mallinfo, int)
