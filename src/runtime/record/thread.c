#include "runtime/record/thread.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/random.h"
#include "runtime/os/glibc.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"
#include "runtime/record/annotations.h"

#include <sys/prctl.h>

/* How many threads a new one asks the kernel about. At most one record in this many then goes unused. */
enum { PROBES = 8 };

_Atomic bool thread_avoids_fast_paths;

static struct thread *_Atomic first;
/* These three change only while there is one thread. */
static struct annotations *forker_annotations;
static size_t inherited_largest = BLOCKS_SMALL_SIZE;
static uint64_t orphaned_bytes; /* in the caches of the threads that a fork left behind */
/* That of the thread that forked, until the child has a record. Changed under the lock; statistics read it without. */
static struct blocks_thread *_Atomic inherited_cache;
/* Guarded by the lock. */
static struct thread *cursor;
static struct map by_descriptor;

/* To a child that shares the memory, as after vfork, the kernel denies that any of the parent's threads exists. */
static bool has_finished(const struct thread *thread)
{
	return !system_thread_exists(thread->facts.tid) && process_is_current();
}

/* glibc reuses stacks, and with them descriptors: finding its own proves to a thread that the last owner is gone. */
struct thread *thread_find_finished(void)
{
	ASSERT_LOCKED();
	uintptr_t descriptor = glibc_self();
	struct thread *found = (struct thread *)map_get(&by_descriptor, descriptor);

	if (found && found->descriptor == descriptor)
		return found;
	for (uint32_t i = 0; first && i < smaller(PROBES, first->facts.id); i++) {
		cursor = cursor && cursor->next ? cursor->next : first;
		if (has_finished(cursor))
			return cursor;
	}
	return NULL;
}

static struct thread *create(void)
{
	struct thread *thread = memory_map(sizeof *thread);

	if (!thread)
		return NULL;
	thread->next = first;
	pace_start_ring(&thread->ring);
	thread->facts.id = thread->tree.owner = first ? first->facts.id + 1 : 1;
	thread->random = process.image ^ hash_word(thread->facts.id);
	thread->until_sample = (int64_t)random_exponential(&thread->random, (double)settings.sample);
	blocks_start_thread(&thread->blocks, random_next(&thread->random), !first);
	if (inherited_cache)
		blocks_take_over_cache(&thread->blocks, atomic_exchange(&inherited_cache, NULL));
	STORE_RELEASE(&first, thread);
	return thread;
}

struct thread *thread_take_over(struct thread *finished)
{
	ASSERT_LOCKED();
	struct thread *self = finished ? finished : create();

	if (!self)
		return NULL;
	self->descriptor = glibc_self();
	/* glibc's note is stale after a bare clone, and the kernel's is not the thread's in a vfork child. */
	self->facts.tid = process.forked && process_is_current() ? system_tid() : glibc_tid_of(self->descriptor);
	blocks_set_tid(&self->blocks, self->facts.tid);
	self->facts.owners++;
	map_put(&by_descriptor, self->descriptor, (uintptr_t)self);
	return self;
}

void thread_finish_setup(struct thread *self)
{
	struct range stack = glibc_stack_of(self->descriptor);

	if (stack.start != self->walk.stack.start || stack.end != self->walk.stack.end) {
		predictor_forget(&self->predictor);
		walk_forget(&self->walk);
		self->walk.stack = stack;
	}
	self->usable_stack = (struct range){ smaller(stack.start + ROOM_FOR_WRAPPERS, stack.end), stack.end };
	self->dead_stack = (struct dead_stack){ 0 };
	seccomp_note_thread();
	thread_read_name(self);
	local.thread = self;
	thread_update_fast_paths(self);
}

void thread_update_fast_paths(struct thread *self)
{
	local.quick =
		self->opens_namespace || settings.check_sizes || LOAD_RELAXED(&thread_avoids_fast_paths) ? NULL : self;
}

struct thread *thread_first(void)
{
	return LOAD_ACQUIRE(&first);
}

size_t thread_largest_block(void)
{
	size_t largest = inherited_largest;

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		largest = larger(largest, thread->blocks.native.largest);
	return largest;
}

uint64_t thread_all_cached_bytes(void)
{
	const struct blocks_thread *inherited = inherited_cache;
	uint64_t size = orphaned_bytes + (inherited ? blocks_cached_bytes(inherited) : 0);

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		size += blocks_cached_bytes(&thread->blocks);
	return size;
}

void thread_empty_caches(struct thread *self)
{
	blocks_empty_cache(&self->blocks);
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		struct blocks_thread left = { 0 };

		if (!blocks_cached_bytes(&thread->blocks))
			continue;
		lock_acquire();
		if (has_finished(thread))
			blocks_take_over_cache(&left, &thread->blocks);
		lock_release();
		blocks_empty_cache(&left);
	}
}

void thread_read_name(struct thread *self)
{
	SYSCALL(SYS_prctl, PR_GET_NAME, self->facts.name);
}

void thread_forget_all(void)
{
	for (struct thread *thread = first, *next; thread; thread = next) {
		next = thread->next;
		counters_free(&thread->counters);
		map_free(&thread->callers);
		map_free(&thread->tree.unlisted);
		map_free(&thread->python.frames);
		memory_unmap(thread->python.examined, SITE_LIMIT / 8);
		memory_unmap(thread->side_stack, SIDE_STACK_SIZE);
		memory_discard(thread, sizeof *thread);
	}
	first = cursor = NULL;
	map_free(&by_descriptor);
}

/* The parent's records stay mapped: if a signal handler forked, the wrapper that it interrupted still uses one. */
void thread_restart_in_child(void)
{
	uint64_t all_cached = thread_all_cached_bytes();

	if (local.thread && local.is_forking)
		inherited_cache = &local.thread->blocks;
	orphaned_bytes = all_cached - (inherited_cache ? blocks_cached_bytes(inherited_cache) : 0);
	blocks_restart_in_child(inherited_cache);
	inherited_largest = thread_largest_block();
	forker_annotations = local.thread ? local.thread->annotations : NULL;
	first = cursor = local.thread = local.quick = NULL;
	map_free(&by_descriptor);
}

struct annotations *thread_annotations_before_fork(void)
{
	return forker_annotations;
}
