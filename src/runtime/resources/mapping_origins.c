#include "runtime/resources/mapping_origins.h"

#include "runtime/base/lock.h"

#include <string.h>

enum { FEW_GAPS = 64 };

/*
 * Guarded by the lock. The kernel hands out ever lower addresses, so in this order most additions are at the end. It
 * also fills its holes, so a removal leaves an empty part, a gap, and few parts have to move. No gap lies inside a
 * part.
 */
static struct vector parts;
static size_t gaps;
static struct range changed = { SIZE_MAX, 0 }; /* positions */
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

static bool is_gap(const struct mapping_part *part)
{
	return part->range.start == part->range.end;
}

static void note_change(size_t first, size_t end)
{
	changed = (struct range){ smaller(changed.start, first), larger(changed.end, end) };
}

static bool insert(size_t index, struct mapping_part part)
{
	size_t gap = index && is_gap(part_at(index - 1)) ? --index : index;

	while (gap < parts.count && !is_gap(part_at(gap)))
		gap++;
	if (gap < parts.count)
		gaps--;
	else if (!VECTOR_PUSH(&parts, struct mapping_part))
		return false;
	memmove(part_at(index + 1), part_at(index), (gap - index) * sizeof part);
	*part_at(index) = part;
	note_change(index, gap + 1);
	return true;
}

static void close_gaps(void)
{
	size_t count = 0;

	VECTOR_EACH (struct mapping_part, part, &parts)
		if (!is_gap(part))
			*part_at(count++) = *part;
	note_change(0, parts.count);
	parts.count = count;
	gaps = 0;
}

/* Returns how many parts, or gaps, are left in its place. */
static size_t cut(size_t index, struct range range)
{
	struct mapping_part *part = part_at(index), below = *part;

	note_change(index, index + 1);
	below.range.end = range.start;
	if (part->range.end > range.end) {
		part->range.start = range.end;
		return 1 + (below.range.start < range.start && insert(index + 1, below));
	}
	part->range.end = larger(part->range.start, range.start);
	gaps += is_gap(part);
	return 1;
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
		if (part_at(index)->serial > serial || is_gap(part_at(index))) {
			index++;
			continue;
		}
		removed = *part_at(index);
		removed.range = (struct range){ larger(removed.range.start, range.start),
						smaller(removed.range.end, range.end) };
		index += cut(index, range);
	}
	if (gaps > FEW_GAPS + parts.count / 2)
		close_gaps();
	lock_release();
	return removed;
}

void mapping_origins_add(struct mapping_part part)
{
	lock_acquire();
	mapping_origins_remove(part.range, UINT64_MAX);
	part.serial = ++last_serial;
	part.mapping = part.mapping ? part.mapping : part.serial;

	size_t index = first_starting_below(part.range.start);

	for (size_t above = index; above-- && is_gap(part_at(above)) && part_at(above)->range.start < part.range.end;)
		part_at(above)->range = (struct range){ part.range.end, part.range.end };
	if (!is_gap(&part))
		insert(index, part);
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
	if (gaps)
		close_gaps();
	return &parts;
}

void mapping_origins_each_change(bool of_all, void (*visit)(size_t position, const struct mapping_part *part))
{
	if (of_all)
		note_change(0, parts.count);
	for (size_t index = changed.start; index < changed.end; index++)
		visit(index, index < parts.count && !is_gap(part_at(index)) ? part_at(index) : NULL);
	changed = (struct range){ SIZE_MAX, 0 };
}

void mapping_origins_forget_all(void)
{
	vector_free(&parts);
	gaps = 0;
	changed = (struct range){ SIZE_MAX, 0 };
}
