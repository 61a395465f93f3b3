#include "runtime/interpose/calls.h"

#include "runtime/interpose/start.h"
#include "runtime/unwind/frames.h"

#include <errno.h>

_Atomic bool calls_are_special;

enum standing {
	STANDING_KNOWN,   /* a live block, now out of the table */
	STANDING_FOREIGN, /* nothing is known of it: the allocator decides */
	STANDING_BAD,     /* reported; the allocator must not see it */
};

void calls_clear_large(struct thread *self, char *block, size_t offset, size_t size, bool is_clean)
{
	self->largest = larger(self->largest, size);
	if (is_clean || !LOAD_RELAXED(&heap.clears) || heap_is_fresh_mapping(block))
		return;
	if (size - offset <= ALWAYS_CLEARED)
		clear_small(block + offset, size - offset);
	else
		clear_large(&self->credit, LOAD_RELAXED(&self->counters.allocations), block + offset, size - offset);
}

/*
 * NULL if the thread's records are out of reach, because the call comes from within a wrapper (from the allocator, or
 * a signal handler) or for lack of memory. Such a call still keeps the table right, but takes no stack and no blame.
 */
static struct thread *enter(uintptr_t sp)
{
	start_if_needed();
	if (!section_enter(sp))
		return NULL;
	struct thread *self = thread_self();

	if (!self)
		section_leave();
	return self;
}

static void *untracked(void *block, size_t size)
{
	if (block)
		record_in_table((uintptr_t)block, size, UNTRACKED_SITE, BLOCK_MALLOC);
	return block;
}

void *calls_allocate_slowly(const struct request *request, const struct caller *caller)
{
	struct thread *self = enter(caller->sp);

	if (!self)
		return untracked(heap_allocate(request), request->size);
	void *block = calls_allocate_at(self, request,
					context_of_allocation(self, request->function, *caller, request->size));

	section_leave();
	return block;
}

static enum standing take(struct thread *self, const struct release *release, struct block *block)
{
	if (!block_table_find(release->address, block) || !(block->state & BLOCK_LIVE))
		return self && bad_free_check_address(self, release) ? STANDING_BAD : STANDING_FOREIGN;
	block_table_take(release->address, block->state, block);
	if (block->state == BLOCK_SPECIAL)
		frames_unload((const void *)release->address);
	else if (self && block->state != family_of(release->function))
		bad_free_check_family(self, release, block);
	return STANDING_KNOWN;
}

static void count_stray_free(const struct block *block)
{
	if (tree_is_own(block->site))
		counters_note_stray_free(block->size);
}

void calls_release_slowly(const struct release *release, int flags)
{
	struct thread *self = enter(release->caller.sp);
	struct block block;
	enum standing standing = take(self, release, &block);

	if (standing == STANDING_KNOWN && self)
		record_release(self, &block, release->function, release->caller.pc);
	else if (standing == STANDING_KNOWN)
		count_stray_free(&block);
	if (standing != STANDING_BAD)
		heap_release((void *)release->address, release->function, flags);
	if (self)
		section_leave();
}

static void *resize_untracked(const struct release *release, const struct request *request)
{
	struct block old;
	bool is_known = take(NULL, release, &old) == STANDING_KNOWN;
	void *block = heap_resize((void *)release->address, request);

	if (is_known && (block || !request->size))
		count_stray_free(&old);
	else if (is_known)
		record_in_table(old.address, old.size, old.site, old.state);
	return untracked(block, request->size);
}

void *calls_resize_slowly(const struct release *release, const struct request *request)
{
	struct thread *self = enter(release->caller.sp);
	struct block old;
	void *block = NULL;

	if (!self)
		return resize_untracked(release, request);
	context_id site = context_of_allocation(self, request->function, release->caller, request->size);
	enum standing standing = take(self, release, &old);

	if (standing == STANDING_KNOWN)
		block = calls_resize_at(self, &old, request, site, release->caller.pc);
	else if (standing == STANDING_BAD)
		errno = ENOMEM;
	else if ((block = heap_resize((void *)release->address, request)))
		record_allocation(self, block, request->size, site, BLOCK_MALLOC);
	section_leave();
	return block;
}

size_t calls_usable_size(void *block)
{
	start_if_needed();
	heap_note_slack_is_used();
	return heap.usable_size(block);
}
