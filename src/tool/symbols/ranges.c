#include "tool/symbols/ranges.h"

#include "tool/base/table.h"

struct range {
	uint64_t start, end;
	uint64_t reach; /* the highest end of this range and those before it */
	void *value;
};

GArray *ranges_new(void)
{
	return g_array_new(false, false, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, void *value)
{
	struct range range = { .start = start, .end = end, .value = value };

	g_array_append_val(ranges, range);
}

static int by_start(const void *left, const void *right)
{
	return -table_descending(((const struct range *)left)->start, ((const struct range *)right)->start);
}

void ranges_sort(GArray *ranges)
{
	uint64_t reach = 0;

	g_array_sort(ranges, by_start);
	for (unsigned i = 0; i < ranges->len; i++) {
		struct range *range = &g_array_index(ranges, struct range, i);

		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

void *ranges_find(const GArray *ranges, uint64_t address)
{
	const struct range *all = (const void *)ranges->data;
	unsigned low = 0, high = ranges->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && all[low - 1].reach > address; low--)
		if (all[low - 1].end > address)
			return all[low - 1].value;
	return NULL;
}
