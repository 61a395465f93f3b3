#include "runtime/resources/mapping_origins.h"

#include "runtime/base/lock.h"

#include <string.h>

/* Guarded by the lock. The kernel hands out ever lower addresses, so in this order most additions are at the end. */
static struct vector parts;
static size_t first_changed;
static _Atomic uint64_t last_serial;

static struct mapping_part *part_at(size_t index)
{
	return (struct mapping_part *)parts.items + index;
}

static size_t first_starting_below(uintptr_t address)
{
	size_t low = 0, high = parts.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (part_at(middle)->range.start < address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

void mapping_origins_note_change(size_t position)
{
	first_changed = smaller(first_changed, position);
}

size_t mapping_origins_take_first_changed(void)
{
	size_t position = first_changed;

	first_changed = SIZE_MAX;
	return position;
}

static bool insert(size_t index, struct mapping_part part)
{
	if (!VECTOR_PUSH(&parts, struct mapping_part))
		return false;
	memmove(part_at(index + 1), part_at(index), (parts.count - 1 - index) * sizeof part);
	*part_at(index) = part;
	mapping_origins_note_change(index);
	return true;
}

/* Returns how many parts are left in its place. */
static size_t cut(size_t index, struct range range)
{
	struct mapping_part *part = part_at(index), below = *part;

	mapping_origins_note_change(index);
	below.range.end = range.start;
	if (part->range.end > range.end) {
		part->range.start = range.end;
		return 1 + (below.range.start < range.start && insert(index + 1, below));
	}
	if (below.range.start < range.start) {
		*part = below;
		return 1;
	}
	memmove(part, part + 1, (--parts.count - index) * sizeof *part);
	return 0;
}

uint64_t mapping_origins_serial(void)
{
	return last_serial;
}

struct mapping_part mapping_origins_remove(struct range range, uint64_t serial)
{
	struct mapping_part removed = { 0 };

	lock_acquire();
	for (size_t index = first_starting_below(range.end);
	     range.start < range.end && index < parts.count && part_at(index)->range.end > range.start;) {
		if (part_at(index)->serial > serial) {
			index++;
			continue;
		}
		removed = *part_at(index);
		removed.range = (struct range){ larger(removed.range.start, range.start),
						smaller(removed.range.end, range.end) };
		index += cut(index, range);
	}
	lock_release();
	return removed;
}

void mapping_origins_add(struct mapping_part part)
{
	lock_acquire();
	mapping_origins_remove(part.range, UINT64_MAX);
	part.serial = ++last_serial;
	part.mapping = part.mapping ? part.mapping : part.serial;
	insert(first_starting_below(part.range.start), part);
	lock_release();
}

struct mapping_part mapping_origins_at(uintptr_t address)
{
	struct mapping_part found = { 0 };

	lock_acquire();
	size_t index = first_starting_below(address + 1);

	if (index < parts.count && range_holds(part_at(index)->range, address))
		found = *part_at(index);
	lock_release();
	return found;
}

const struct vector *mapping_origins_list(void)
{
	return &parts;
}
