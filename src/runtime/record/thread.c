#include "runtime/record/thread.h"

#include "runtime/os/glibc.h"
#include "runtime/os/lock.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/random.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"
#include "runtime/record/drain.h"

#include <sys/prctl.h>

/* How many threads a new one asks the kernel about. At most one record in this many then goes unused. */
enum { PROBES = 8 };

void (*thread_on_attach)(struct thread *self);

static struct thread *_Atomic first;
/* These two change only while there is one thread. */
static size_t inherited_largest = LARGEST_SMALL_BLOCK;
static uint64_t stranded_spares; /* in bytes: those of the threads that a fork left behind */
/* Those of the thread that forked, until the child has a record. Changed under the lock; statistics read it without. */
static struct spares *_Atomic inherited_spares;
/* Guarded by the lock. */
static struct thread *cursor;
static struct map by_descriptor;

/* To a child that shares the memory, as after vfork, the kernel denies that any of the parent's threads exists. */
static bool has_finished(const struct thread *thread)
{
	return !system_thread_exists(thread->facts.tid) && process_is_current();
}

/* glibc reuses stacks, and with them descriptors: finding its own proves to a thread that the last owner is gone. */
static struct thread *find_finished(uintptr_t descriptor)
{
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
	thread->facts.id = thread->tree.owner = first ? first->facts.id + 1 : 1;
	thread->random = process.image ^ hash_word(thread->facts.id);
	thread->until_sample = (int64_t)random_exponential(&thread->random, (double)settings.sample);
	if (inherited_spares)
		spares_take_over(&thread->spares, atomic_exchange(&inherited_spares, NULL));
	STORE_RELEASE(&first, thread);
	return thread;
}

struct thread *thread_attach(void)
{
	uintptr_t descriptor = glibc_self();
	struct range stack = glibc_stack_of(descriptor);

	lock_acquire();
	struct thread *self = find_finished(descriptor);

	if (self)
		drain_thread(self);
	self = self ? self : create();
	if (self) {
		self->descriptor = descriptor;
		/* glibc's note is stale after a bare clone, and the kernel's is not the thread's in a vfork child. */
		self->facts.tid = process.forked && process_is_current() ? system_tid() : glibc_tid_of(descriptor);
		self->facts.owners++;
		map_put(&by_descriptor, descriptor, (uintptr_t)self);
	}
	lock_release();
	if (!self)
		return NULL;
	if (stack.start != self->walk.stack.start || stack.end != self->walk.stack.end) {
		predictor_forget(&self->predictor);
		walk_forget(&self->walk);
		self->walk.stack = stack;
	}
	self->roomy_stack = (struct range){ smaller(stack.start + ROOM_FOR_WRAPPERS, stack.end), stack.end };
	self->leftovers = (struct leftovers){ 0 };
	seccomp_note_thread();
	thread_read_name(self);
	local.thread = self;
	if (thread_on_attach)
		thread_on_attach(self);
	return self;
}

struct thread *thread_first(void)
{
	return LOAD_ACQUIRE(&first);
}

size_t thread_largest_block(void)
{
	size_t largest = inherited_largest;

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		largest = larger(largest, thread->largest);
	return largest;
}

uint64_t thread_all_spares(void)
{
	const struct spares *inherited = inherited_spares;
	uint64_t size = stranded_spares + (inherited ? spares_size(inherited) : 0);

	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		size += spares_size(&thread->spares);
	return size;
}

void thread_give_up_spares(struct thread *self)
{
	spares_give_up_all(&self->spares);
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		struct spares left = { 0 };

		if (!spares_size(&thread->spares))
			continue;
		lock_acquire();
		if (has_finished(thread))
			spares_take_over(&left, &thread->spares);
		lock_release();
		spares_give_up_all(&left);
	}
}

void thread_read_name(struct thread *self)
{
	SYSCALL(SYS_prctl, PR_GET_NAME, self->facts.name);
}

/* The parent's records stay mapped: if a signal handler forked, the wrapper that it interrupted still uses one. */
void thread_restart_in_child(bool interrupts_wrapper)
{
	uint64_t all_spares = thread_all_spares();

	if (local.thread && !interrupts_wrapper)
		inherited_spares = &local.thread->spares;
	stranded_spares = all_spares - (inherited_spares ? spares_size(inherited_spares) : 0);
	inherited_largest = thread_largest_block();
	first = cursor = local.thread = NULL;
	spares_restart_in_child(inherited_spares);
	map_free(&by_descriptor);
}
