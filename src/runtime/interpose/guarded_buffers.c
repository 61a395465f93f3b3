#include "runtime/interpose/guarded_buffers.h"

#include "runtime/interpose/faults.h"
#include "runtime/interpose/guarded.h"
#include "runtime/os/lock.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Guarded by the lock. */
static struct vector protected; /* of struct slot */
static struct map positions;    /* by the start of its guard: a buffer's position in `protected`, plus 1 */

size_t guarded_buffers_guard_size(void)
{
	return settings.guard_pages * process.page_size;
}

static struct thread *enter(struct caller caller)
{
	struct thread *self = calls_enter(caller.sp);

	if (self) {
		guard_start();
		faults_start();
	}
	return self;
}

void *guarded_buffers_allocate(size_t size, size_t alignment, struct caller caller)
{
	struct request request = { FUNCTION_GUARDED_ALLOC, size, alignment ? alignment : _Alignof(max_align_t) };
	struct thread *self = alignment & (alignment - 1) ? NULL : enter(caller);

	if (!self) {
		errno = alignment & (alignment - 1) ? EINVAL : ENOMEM;
		return NULL;
	}
	context_id site = context_of_allocation(self, request.function, caller, size);
	void *block = guarded_allocate(self, &request, site);

	request.alignment = larger(request.alignment, sizeof(void *));
	if (!block && (block = calls_adopt(self, heap_allocate(&request), &request, site)))
		memset(block, 0, size);
	section_leave();
	return block;
}

void guarded_buffers_free(void *buffer, struct caller caller)
{
	calls_release(buffer, FUNCTION_FREE, 0, caller);
}

static struct range guard_of(uintptr_t buffer, size_t size)
{
	uintptr_t start = align_up(buffer + size, process.page_size);

	return (struct range){ start, start + guarded_buffers_guard_size() };
}

static int set_protection(void *buffer, size_t size, int protection)
{
	return (int)-SYSCALL(SYS_mprotect, guard_of((uintptr_t)buffer, size).start, guarded_buffers_guard_size(),
			     protection);
}

static struct slot *find(uintptr_t address)
{
	for (size_t offset = 0; offset < guarded_buffers_guard_size(); offset += process.page_size) {
		size_t position = map_get(&positions, align_down(address, process.page_size) - offset);

		if (position)
			return (struct slot *)protected.items + position - 1;
	}
	return NULL;
}

static void set_position(const struct slot *buffer, size_t position)
{
	map_put(&positions, guard_of(buffer->address, buffer->size).start, position);
}

static void place(struct slot *entry, struct slot buffer)
{
	*entry = buffer;
	set_position(entry, (size_t)(entry + 1 - (struct slot *)protected.items));
}

int guarded_buffers_protect(void *buffer, size_t size, struct caller caller)
{
	struct thread *self = buffer ? enter(caller) : NULL;

	if (!self)
		return buffer ? ENOMEM : EINVAL;
	struct slot story = { (uintptr_t)buffer, size,
			      .allocated = context_of_stack(self, FUNCTION_GUARDED_ALLOC, caller),
			      .allocated_tid = self->facts.tid };
	int error = set_protection(buffer, size, PROT_NONE);

	faults_prepare_thread(self);
	lock_acquire();
	struct slot *noted = error ? NULL : find(guard_of(story.address, size).start);

	if (noted)
		set_position(noted, 0);
	if (!error && (noted || (noted = VECTOR_PUSH(&protected, struct slot))))
		place(noted, story);
	lock_release();
	section_leave();
	return error;
}

int guarded_buffers_unprotect(void *buffer, size_t size)
{
	if (!SECTION_ENTER())
		return EAGAIN;
	lock_acquire();
	struct slot *noted = find(guard_of((uintptr_t)buffer, size).start);
	int error = noted ? set_protection(buffer, size, PROT_READ | PROT_WRITE) : EINVAL;

	if (!error) {
		struct slot gone = *noted;

		place(noted, ((struct slot *)protected.items)[--protected.count]);
		set_position(&gone, 0);
	}
	lock_release();
	section_leave();
	return error;
}

bool guarded_buffers_find(uintptr_t address, struct slot *buffer)
{
	lock_acquire();
	const struct slot *found = find(address);

	if (found)
		*buffer = *found;
	lock_release();
	return found;
}
