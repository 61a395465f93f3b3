#include "runtime/interpose/jemalloc.h"

#include "runtime/interpose/calls.h"
#include "runtime/os/process.h"
#include "runtime/os/redirect.h"

static size_t (*real_xallocx)(void *, size_t, size_t, int);
static size_t (*real_nallocx)(size_t, int);

static size_t alignment_in(int flags)
{
	return flags & 0x3f ? 1UL << (flags & 0x3f) : 0;
}

static void *wrapped_mallocx(size_t size, int flags)
{
	return calls_allocate((struct request){ FUNCTION_MALLOCX, size, alignment_in(flags), flags }, THIS_CALLER());
}

static void *wrapped_rallocx(void *block, size_t size, int flags)
{
	return calls_resize(block, (struct request){ FUNCTION_RALLOCX, size, alignment_in(flags), flags },
			    THIS_CALLER());
}

static void wrapped_dallocx(void *block, int flags)
{
	calls_release(block, FUNCTION_DALLOCX, flags, THIS_CALLER());
}

static void wrapped_sdallocx(void *block, size_t size, int flags)
{
	(void)size;
	calls_release(block, FUNCTION_DALLOCX, flags, THIS_CALLER());
}

/* Resizes in place. If the block has reached the size asked for, that counts as a realloc. */
static size_t wrapped_xallocx(void *pointer, size_t size, size_t extra, int flags)
{
	struct caller caller = THIS_CALLER();
	struct block old;

	heap_note_slack_is_used();
	if (calls_find_guarded(pointer, &old.size))
		return old.size;
	if (!section_enter(caller.sp))
		return real_xallocx(pointer, size, extra, flags);
	struct thread *self = thread_self();
	context_id site = self ? context_of_allocation(self, FUNCTION_XALLOCX, caller, size) : 0;
	/* Out of the table first: what a shrinking block gives up may be handed out at once. */
	bool taken = self && block_table_take((uintptr_t)pointer, BLOCK_MALLOC, &old);
	size_t usable = real_xallocx(pointer, size, extra, flags);

	if (taken && usable >= size) {
		record_release(self, &old, FUNCTION_XALLOCX, caller.pc);
		record_allocation(self, pointer, size + smaller(extra, usable - size), site, BLOCK_MALLOC);
	} else if (taken) {
		record_in_table(old.address, old.size, old.site, old.state);
	}
	section_leave();
	return usable;
}

static size_t wrapped_sallocx(const void *block, int flags)
{
	(void)flags;
	return calls_usable_size((void *)block);
}

static size_t wrapped_nallocx(size_t size, int flags)
{
	heap_note_slack_is_used();
	return real_nallocx(size, flags);
}

void jemalloc_start(void)
{
	static const struct redirection wrappers[] = {
		{ "mallocx", wrapped_mallocx }, { "rallocx", wrapped_rallocx }, { "xallocx", wrapped_xallocx },
		{ "sallocx", wrapped_sallocx }, { "dallocx", wrapped_dallocx }, { "sdallocx", wrapped_sdallocx },
		{ "nallocx", wrapped_nallocx },
	};

	if (heap.kind != HEAP_JEMALLOC || process_unchecked_reason())
		return;
	real_xallocx = symbols_in(heap.object, "xallocx").address;
	real_nallocx = symbols_in(heap.object, "nallocx").address;
	if (!redirect_bindings(heap.object, wrappers, COUNT_OF(wrappers)) ||
	    !redirect_lookups(heap.object, wrappers, COUNT_OF(wrappers)))
		process_give_up(
			"jemalloc's own functions could not be wrapped, because a security policy forbids mprotect");
}
