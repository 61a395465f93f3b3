#include "runtime/resources/mappings.h"

#include "runtime/base/assertions.h"
#include "runtime/base/map.h"
#include "runtime/os/system.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define VAST_RESERVATION (16UL << 30)

struct range_set mappings;
_Atomic bool mappings_some_are_shared;

/*
 * Files mapped without PROT_WRITE, and reservations too large to scan: they are not roots until they are made writable.
 */
static struct range_set unscanned;
static struct map segment_sizes; /* of System V segments, by address; guarded by the lock */

/* The set that a new mapping belongs in, if any. Reading a device's memory may have side effects. */
static struct range_set *set_for(size_t size, int protection, int flags, int descriptor)
{
	struct stat file = { 0 };

	if (flags & MAP_ANONYMOUS)
		return protection == PROT_NONE && size >= VAST_RESERVATION ? &unscanned : &mappings;
	if (SYSCALL(SYS_fstat, descriptor, &file) != 0 ||
	    !(S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && file.st_rdev == 0x105 /* /dev/zero */)))
		return NULL;
	return protection & PROT_WRITE ? &mappings : &unscanned;
}

void mappings_put(struct range_set *set, struct range range)
{
	if (set != &mappings)
		range_set_remove(&mappings, range);
	if (set != &unscanned)
		range_set_remove(&unscanned, range);
	if (set)
		range_set_add(set, range);
}

struct range_set *mappings_remove(struct range range)
{
	bool was_unscanned = range_set_remove(&unscanned, range);

	local.signal_stack_is_unmapped |= range.start < local.signal_stack.end && local.signal_stack.start < range.end;
	if (range_set_remove(&mappings, range))
		return &mappings;
	return was_unscanned ? &unscanned : NULL;
}

void mappings_add(struct range range, int protection, int flags, int descriptor)
{
	mappings_put(set_for(range.end - range.start, protection, flags, descriptor), range);
	if (flags & MAP_SHARED)
		mappings_some_are_shared = true;
}

void mappings_make_writable(struct range range)
{
	if (range_set_remove(&unscanned, range))
		range_set_add(&mappings, range);
}

void mappings_move_break(uintptr_t former, uintptr_t now)
{
	if (now > former)
		range_set_add(&mappings, (struct range){ former, now });
	else
		range_set_remove(&mappings, (struct range){ now, former });
}

void mappings_attach_segment(uintptr_t address, size_t size)
{
	lock_acquire();
	map_put(&segment_sizes, address, size);
	mappings_put(&mappings, (struct range){ address, address + align_up(size, system_page_size) });
	mappings_some_are_shared = true;
	lock_release();
}

struct range mappings_detach_segment(uintptr_t address)
{
	ASSERT_LOCKED();
	struct range range = { address, address + align_up(map_get(&segment_sizes, address), system_page_size) };

	mappings_remove(range);
	return range;
}
