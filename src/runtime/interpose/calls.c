#include "runtime/interpose/calls.h"

#include "runtime/interpose/guarded.h"
#include "runtime/interpose/namespaces.h"
#include "runtime/interpose/start.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/record/side_stack.h"
#include "runtime/unwind/frames.h"

#include <errno.h>

/* A wrapper's call, on its way to the side stack. */
struct call {
	struct thread *self;
	const struct request *request;
	const struct release *release; /* for an allocation, only its caller */
	int flags;
	void *block;
};

enum standing {
	STANDING_KNOWN,   /* a live block, now out of the table */
	STANDING_FOREIGN, /* nothing is known of it: the allocator decides */
	STANDING_BAD,     /* reported; the allocator must not see it */
};

void calls_clear_part(char *block, size_t offset, size_t end)
{
	if (offset >= end)
		return;
	if (!LOAD_RELAXED(&heap.clears))
		clear_addresses(block + offset, end - offset);
	else if (end - offset <= LARGEST_SMALL_BLOCK)
		clear_small(block + offset, end - offset);
	else
		clear_large(block + offset, end - offset);
}

void calls_clear_slowly(struct thread *self, char *block, size_t offset, size_t size, bool is_zeroed)
{
	self->largest = larger(self->largest, size);
	if (!is_zeroed && !(offset < size && heap_is_fresh_mapping(block)))
		calls_clear_part(block, offset, heap.kind == HEAP_UNKNOWN ? size : heap_usable_size(block));
}

struct thread *calls_enter(uintptr_t sp)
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

/* A thread that is opening a namespace stays off the fast path. */
static void leave_request(struct thread *self)
{
	if (unlikely(self->opens_namespace))
		self->until_guard = 0;
	section_leave();
}

/* Leaves no copy on the stack. */
ALWAYS_INLINE void *result_of(struct call *call)
{
	void *block = call->block;

	*(void *volatile *)&call->block = NULL;
	return block;
}

static void allocate(void *data)
{
	struct call *call = data;
	struct thread *self = call->self;
	const struct request *request = call->request;

	if (unlikely(self->opens_namespace))
		namespaces_adopt(self);
	context_id site = context_of_allocation(self, request->function, call->release->caller, request->size);
	void *block = guarded_is_chosen(self, request) ? guarded_allocate(self, request, site) : NULL;

	call->block = block ? block : calls_adopt(self, request_serve(&self->spares, request), request, site);
}

void *calls_allocate_slowly(const struct request *request, const struct caller *caller)
{
	struct call call = { calls_enter(caller->sp), request, &(struct release){ .caller = *caller } };

	if (!call.self)
		return untracked(heap_allocate(request), request->size);
	side_stack_call(call.self, allocate, &call);
	leave_request(call.self);
	return result_of(&call);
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

void calls_count_release(struct thread *self, const struct block *block, const struct release *release)
{
	if (self)
		record_release(self, block, release->function, release->caller.pc);
	else if (tree_is_own(block->site))
		counters_note_stray_free(block->size);
}

static void release_unguarded(struct thread *self, const struct release *release, int flags)
{
	struct block block;
	enum standing standing = take(self, release, &block);

	if (standing == STANDING_KNOWN)
		calls_count_release(self, &block, release);
	bool may_keep = standing == STANDING_KNOWN && self && LOAD_RELAXED(&heap.keeps_spares) && heap_is_fully_seen();

	if (standing != STANDING_BAD && !(may_keep && spares_put(&self->spares, (void *)release->address)))
		heap_release((void *)release->address, release->function, flags);
}

static void release_any(void *data)
{
	const struct call *call = data;

	if (!guarded_release(call->self, call->release))
		release_unguarded(call->self, call->release, call->flags);
	if (call->self)
		spares_make_way(&call->self->spares, 0);
}

void calls_release_slowly(void *pointer, enum heap_function function, int flags, uintptr_t pc, uintptr_t sp,
			  uintptr_t fp)
{
	struct call call = { calls_enter(sp),
			     .release = &(struct release){ (uintptr_t)pointer, function, { pc, sp, fp } }, flags };

	side_stack_call(call.self, release_any, &call);
	if (call.self)
		section_leave();
}

void calls_finish_release(void *pointer, enum heap_function function, int flags)
{
	if (local.section) {
		drain_thread(local.thread);
		spares_make_way(&local.thread->spares, 0);
	}
	section_leave();
	if (pointer)
		heap_release(pointer, function, flags);
}

static void *resize_untracked(const struct release *release, const struct request *request)
{
	struct block old;
	bool is_known = take(NULL, release, &old) == STANDING_KNOWN;
	void *block = heap_resize((void *)release->address, request);

	if (is_known && (block || !request->size))
		calls_count_release(NULL, &old, release);
	else if (is_known)
		record_in_table(old.address, old.size, old.site, old.state);
	return untracked(block, request->size);
}

static void *resize_unguarded(struct thread *self, const struct release *release, const struct request *request,
			      context_id site)
{
	struct block old;
	enum standing standing = take(self, release, &old);

	if (standing == STANDING_KNOWN)
		return calls_resize_at(self, &old, request, site, release->caller.pc);
	if (standing == STANDING_BAD) {
		errno = ENOMEM;
		return NULL;
	}
	void *block = heap_resize((void *)release->address, request);

	if (block)
		record_allocation(self, block, request->size, site, BLOCK_MALLOC);
	return block;
}

static void resize_any(void *data)
{
	struct call *call = data;
	struct thread *self = call->self;
	const struct request *request = call->request;
	context_id site = self ? context_of_allocation(self, request->function, call->release->caller, request->size)
			       : UNTRACKED_SITE;

	if (!guard_is_in_use || !guarded_resize(self, call->release, request, site, &call->block))
		call->block = self ? resize_unguarded(self, call->release, request, site)
				   : resize_untracked(call->release, request);
}

void *calls_resize_slowly(const struct release *release, const struct request *request)
{
	struct call call = { calls_enter(release->caller.sp), request, release };

	side_stack_call(call.self, resize_any, &call);
	if (call.self)
		leave_request(call.self);
	return result_of(&call);
}

bool calls_find_guarded(const void *pointer, size_t *size)
{
	struct block block;
	struct slot guarded;

	if (!guard_is_in_use || (block_table_find((uintptr_t)pointer, &block) && block.state == BLOCK_MALLOC))
		return false;
	bool entered = SECTION_ENTER(), found = guard_find((uintptr_t)pointer, &guarded);

	if (entered)
		section_leave();
	*size = found && guarded.address == (uintptr_t)pointer ? guarded.size : 0;
	return found;
}

size_t calls_usable_size(void *block)
{
	size_t size = 0;

	start_if_needed();
	heap_note_slack_is_used();
	return calls_find_guarded(block, &size) ? size : heap.usable_size(block);
}
