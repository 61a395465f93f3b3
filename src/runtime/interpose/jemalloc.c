#include "runtime/interpose/jemalloc.h"

#include "runtime/base/process.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/entry.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"

static size_t (*real_xallocx)(void *, size_t, size_t, int);
static size_t (*real_nallocx)(size_t, int);

static size_t alignment_in(int flags)
{
	return flags & 0x3f ? 1UL << (flags & 0x3f) : 0;
}

static void *wrapped_mallocx(size_t size, int flags)
{
	return engine_allocate((struct request){ FUNCTION_MALLOCX, size, alignment_in(flags), flags }, THIS_CALLER());
}

static void *wrapped_rallocx(void *block, size_t size, int flags)
{
	return engine_resize(block, (struct request){ FUNCTION_RALLOCX, size, alignment_in(flags), flags },
			     THIS_CALLER());
}

static void wrapped_dallocx(void *block, int flags)
{
	engine_release(block, FUNCTION_DALLOCX, (unsigned)flags);
}

static void wrapped_sdallocx(void *block, size_t size, int flags)
{
	(void)size;
	engine_release(block, FUNCTION_DALLOCX, (unsigned)flags);
}

/* Resizes in place. If the block has reached the size asked for, that counts as a realloc. */
static size_t wrapped_xallocx(void *pointer, size_t size, size_t extra, int flags)
{
	struct caller caller = THIS_CALLER();
	struct block old;

	allocator_note_slack_is_used();
	if (engine_find_own(pointer, &old.size))
		return old.size;
	if (!section_enter(caller.sp))
		return real_xallocx(pointer, size, extra, flags);
	struct thread *self = engine_thread();
	context_id site = self ? keep_site(context_of_allocation(self, FUNCTION_XALLOCX, caller, size)) : 0;
	/* It is taken first: what a shrinking block gives up may be handed out at once. */
	bool taken = self && blocks_take(pointer, BLOCK_MALLOC, &old);
	size_t usable = real_xallocx(pointer, size, extra, flags);

	if (taken && usable >= size) {
		engine_record_release(self, &old, FUNCTION_XALLOCX, caller.pc);
		size += smaller(extra, usable - size);
		blocks_adopt(pointer, size, site);
		engine_record_allocation(self, pointer, size, site);
	} else if (taken) {
		blocks_put_back(&old);
	}
	section_leave();
	return usable;
}

static size_t wrapped_sallocx(const void *block, int flags)
{
	(void)flags;
	return engine_usable_size((void *)block);
}

static size_t wrapped_nallocx(size_t size, int flags)
{
	allocator_note_slack_is_used();
	return real_nallocx(size, flags);
}

void jemalloc_start(void)
{
	static const struct redirection wrappers[] = {
		{ "mallocx", wrapped_mallocx }, { "rallocx", wrapped_rallocx }, { "xallocx", wrapped_xallocx },
		{ "sallocx", wrapped_sallocx }, { "dallocx", wrapped_dallocx }, { "sdallocx", wrapped_sdallocx },
		{ "nallocx", wrapped_nallocx },
	};

	if (!symbols_entry(allocator_object(), "mallctl") || process_unchecked_reason())
		return;
	real_xallocx = symbols_in(allocator_object(), "xallocx").address;
	real_nallocx = symbols_in(allocator_object(), "nallocx").address;
	if (!redirect_bindings(allocator_object(), wrappers, COUNT_OF(wrappers)) ||
	    !redirect_lookups(allocator_object(), wrappers, COUNT_OF(wrappers)))
		process_give_up(
			"jemalloc's own functions could not be wrapped, because a security policy forbids mprotect");
}
