#include "runtime/base/range_set.h"

#include "runtime/base/lock.h"

#include <string.h>

static size_t first_ending_after(const struct range_set *set, uintptr_t address)
{
	const struct range *ranges = set->ranges.items;
	size_t low = 0, high = set->ranges.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Replaces the ranges from `first` to before `last` with at most one more than that. */
static void splice(struct range_set *set, size_t first, size_t last, const struct range *pieces, size_t count)
{
	size_t old_count = set->ranges.count;

	if (count > last - first && !VECTOR_PUSH(&set->ranges, struct range))
		return;
	struct range *ranges = set->ranges.items;

	if (first + count != last)
		memmove(ranges + first + count, ranges + last, (old_count - last) * sizeof *ranges);
	memcpy(ranges + first, pieces, count * sizeof *ranges);
	set->ranges.count = old_count + count - (last - first);
}

void range_set_add(struct range_set *set, struct range range)
{
	if (range.start >= range.end)
		return;
	lock_acquire();
	const struct range *ranges = set->ranges.items;
	size_t first = first_ending_after(set, range.start - (range.start > 0)), last = first;

	for (; last < set->ranges.count && ranges[last].start <= range.end; last++)
		range = (struct range){ smaller(range.start, ranges[last].start), larger(range.end, ranges[last].end) };
	splice(set, first, last, &range, 1);
	lock_release();
}

bool range_set_holds(const struct range_set *set, uintptr_t address)
{
	lock_acquire();
	size_t index = first_ending_after(set, address);
	bool holds = index < set->ranges.count && ((const struct range *)set->ranges.items)[index].start <= address;

	lock_release();
	return holds;
}

bool range_set_remove(struct range_set *set, struct range range)
{
	lock_acquire();
	const struct range *ranges = set->ranges.items;
	size_t first = first_ending_after(set, range.start), last = first, count = 0;
	struct range pieces[2];

	while (range.start < range.end && last < set->ranges.count && ranges[last].start < range.end)
		last++;
	if (first < last) {
		if (ranges[first].start < range.start)
			pieces[count++] = (struct range){ ranges[first].start, range.start };
		if (ranges[last - 1].end > range.end)
			pieces[count++] = (struct range){ range.end, ranges[last - 1].end };
		splice(set, first, last, pieces, count);
	}
	lock_release();
	return first < last;
}
