#include "runtime/blocks/guarded/buffers.h"

#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/blocks/guards.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Guarded by the lock. */
static struct vector protected; /* of struct block_history */
static struct map positions;    /* by the start of its guard: a buffer's position in `protected`, plus 1 */

size_t guards_size(void)
{
	return settings.guard_pages * system_page_size;
}

static struct range guard_of(uintptr_t buffer, size_t size)
{
	uintptr_t start = align_up(buffer + size, system_page_size);

	return (struct range){ start, start + guards_size() };
}

static int set_protection(void *buffer, size_t size, int protection)
{
	return (int)-SYSCALL(SYS_mprotect, guard_of((uintptr_t)buffer, size).start, guards_size(), protection);
}

static struct block_history *find(uintptr_t address)
{
	for (size_t offset = 0; offset < guards_size(); offset += system_page_size) {
		size_t position = map_get(&positions, align_down(address, system_page_size) - offset);

		if (position)
			return (struct block_history *)protected.items + position - 1;
	}
	return NULL;
}

static void set_position(const struct block_history *buffer, size_t position)
{
	map_put(&positions, guard_of(buffer->address, buffer->size).start, position);
}

static void place(struct block_history *entry, struct block_history buffer)
{
	*entry = buffer;
	set_position(entry, (size_t)(entry + 1 - (struct block_history *)protected.items));
}

int guards_protect(struct block_history buffer)
{
	int error = set_protection((void *)buffer.address, buffer.size, PROT_NONE);

	lock_acquire();
	struct block_history *noted = error ? NULL : find(guard_of(buffer.address, buffer.size).start);

	if (noted)
		set_position(noted, 0);
	if (!error && (noted || (noted = VECTOR_PUSH(&protected, struct block_history))))
		place(noted, buffer);
	lock_release();
	return error;
}

int guards_unprotect(void *buffer, size_t size)
{
	lock_acquire();
	struct block_history *noted = find(guard_of((uintptr_t)buffer, size).start);
	int error = noted ? set_protection(buffer, size, PROT_READ | PROT_WRITE) : EINVAL;

	if (!error) {
		struct block_history gone = *noted;

		place(noted, ((struct block_history *)protected.items)[--protected.count]);
		set_position(&gone, 0);
	}
	lock_release();
	return error;
}

bool buffers_find(uintptr_t address, struct block_history *buffer)
{
	lock_acquire();
	const struct block_history *found = find(address);

	if (found)
		*buffer = *found;
	lock_release();
	return found;
}
