/* The functions by which a program tunes or measures its heap, of which a part may be the built-in one. The
 * program must not notice the runtime's clearing and thread caches. */
#include "runtime/base/lifecycle.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/os/symbols.h"

#include <malloc.h>

/* Other live threads empty theirs as they go on. */
static void stop_caching(struct thread *self)
{
	blocks_stop_caching();
	if (self)
		thread_empty_caches(self);
}

EXPORT int mallopt(int param, int val)
{
	struct thread *self = ENGINE_ENTER();

	if (param == M_PERTURB) {
		allocator_note_fill(val);
		stop_caching(self);
	}
	if (self) {
		blocks_note_tuning(&self->blocks);
		section_leave();
	}
	return NEXT(mallopt)(param, val);
}

EXPORT int malloc_trim(size_t pad)
{
	struct thread *self = ENGINE_ENTER();
	bool has_trimmed = self && blocks_trim(&self->blocks);

	stop_caching(self);
	arch_clear_dead_frames();
	if (self)
		section_leave();
	return NEXT(malloc_trim)(pad) | has_trimmed;
}

EXPORT struct heap_figures wrapped_mallinfo2(void) __asm__("mallinfo2");
struct heap_figures wrapped_mallinfo2(void)
{
	lifecycle_start_if_needed();
	struct heap_figures figures = glibc_heap_figures();
	size_t cached = smaller(thread_all_cached_bytes(), figures.uordblks);

	figures.uordblks -= cached;
	figures.fordblks += cached;
	if (SECTION_ENTER()) {
		blocks_add_figures(&figures);
		section_leave();
	}
	return figures;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT struct mallinfo mallinfo(void)
{
	lifecycle_start_if_needed();
	if (allocator_object() != symbols_libc() && !blocks_may_be_builtin())
		return NEXT(mallinfo)();
	struct heap_figures wide = wrapped_mallinfo2();

	return (struct mallinfo){ (int)wide.arena,    (int)wide.ordblks, (int)wide.smblks,  (int)wide.hblks,
				  (int)wide.hblkhd,   (int)wide.usmblks, (int)wide.fsmblks, (int)wide.uordblks,
				  (int)wide.fordblks, (int)wide.keepcost };
}
