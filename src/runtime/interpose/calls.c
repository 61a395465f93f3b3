#include "runtime/interpose/calls.h"

#include "runtime/interpose/guarded.h"
#include "runtime/interpose/namespaces.h"
#include "runtime/interpose/start.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/unwind/frames.h"

#include <errno.h>

enum { SIDE_STACK_SIZE = 256 << 10 };

enum standing {
	STANDING_KNOWN,   /* a live block, now out of the table */
	STANDING_FOREIGN, /* nothing is known of it: the allocator decides */
	STANDING_BAD,     /* reported; the allocator must not see it */
};

void calls_clear_slack(char *block, size_t size)
{
	size_t start = align_up(size, 8), usable = LOAD_RELAXED(&heap.clears) ? heap_usable_size(block) : 0;

	if (start < usable)
		clear_small(block + start, smaller(usable - start, ALWAYS_CLEARED));
}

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

struct errand {
	const struct request *request;
	void *block;
};

static void run_errand(void *data)
{
	struct errand *errand = data;

	errand->block = heap_allocate(errand->request);
}

/*
 * jemalloc leaves the addresses of future blocks on the stack, and all of a coroutine's stack is scanned, dead or not.
 * So that choosing jemalloc does not hide leaks, it then runs on a stack of the runtime's.
 */
static void *heap_allocate_aside(struct thread *self, const struct request *request, uintptr_t sp)
{
	struct errand errand = { request };
	stack_t alternate = { 0 };

	if (settings.allocator != ALLOCATOR_JEMALLOC || range_holds(self->walk.stack, sp))
		return request_serve(&self->spares, request);
	/* Off the signal stack, another signal would start from its top again. */
	SYSCALL(SYS_sigaltstack, NULL, &alternate);
	if (alternate.ss_flags & SS_ONSTACK ||
	    !(self->side_stack = self->side_stack ? self->side_stack : memory_map(SIDE_STACK_SIZE)))
		return heap_allocate(request);
	arch_call_on_stack(run_errand, &errand, self->side_stack + SIDE_STACK_SIZE);
	return errand.block;
}

/* A thread that is opening a namespace stays off the fast path. */
static void leave_request(struct thread *self)
{
	if (unlikely(self->opens_namespace))
		self->until_guard = 0;
	section_leave();
}

void *calls_allocate_slowly(const struct request *request, const struct caller *caller)
{
	struct thread *self = calls_enter(caller->sp);

	if (!self)
		return untracked(heap_allocate(request), request->size);
	if (unlikely(self->opens_namespace))
		namespaces_adopt(self);
	context_id site = context_of_allocation(self, request->function, *caller, request->size);
	void *block = guarded_is_chosen(self, request) ? guarded_allocate(self, request, site) : NULL;

	block = block ? block : calls_adopt(self, heap_allocate_aside(self, request, caller->sp), request, site);
	leave_request(self);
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
	if (standing != STANDING_BAD)
		heap_release((void *)release->address, release->function, flags);
}

void calls_release_slowly(void *pointer, enum heap_function function, int flags, uintptr_t pc, uintptr_t sp,
			  uintptr_t fp)
{
	struct release release = { (uintptr_t)pointer, function, { pc, sp, fp } };
	struct thread *self = calls_enter(sp);

	if (!guarded_release(self, &release))
		release_unguarded(self, &release, flags);
	if (self)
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

void *calls_resize_slowly(const struct release *release, const struct request *request)
{
	struct thread *self = calls_enter(release->caller.sp);
	context_id site =
		self ? context_of_allocation(self, request->function, release->caller, request->size) : UNTRACKED_SITE;
	void *block = NULL;

	if (!guard_is_in_use || !guarded_resize(self, release, request, site, &block))
		block = self ? resize_unguarded(self, release, request, site) : resize_untracked(release, request);
	if (self)
		leave_request(self);
	return block;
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
