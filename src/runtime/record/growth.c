#include "runtime/record/growth.h"

#include "runtime/base/map.h"

enum { FIRST_SHIFT = 16, MOST_INTERVALS = 256, FIRST_MERGE = 1024, SPARE_CHANGES = 32 << 10, CHANGES_PER_SITE = 4 };

static uint64_t interval_of(const struct growth *growth, uint64_t time)
{
	return time >> FIRST_SHIFT >> growth->doublings;
}

static void drop_zeros(struct growth *growth, size_t first)
{
	struct trace_change *changes = growth->changes.items;

	growth->closed = first;
	for (size_t i = first; i < growth->changes.count; i++)
		if (changes[i].bytes || changes[i].blocks)
			changes[growth->closed++] = changes[i];
	growth->changes.count = growth->closed;
}

static void close_sites(struct growth *growth, growth_closer *closer, void *owner)
{
	struct trace_change *changes = growth->changes.items;

	for (size_t i = growth->closed; i < growth->changes.count; i++) {
		struct level level = closer(owner, changes[i].site);

		changes[i].blocks += level.blocks;
		changes[i].bytes += level.bytes;
	}
	drop_zeros(growth, growth->closed);
}

/* Leaves one change for each site and interval. */
static void merge(struct growth *growth)
{
	struct trace_change *changes = growth->changes.items;
	struct map latest = { 0 }; /* by site: the position of its latest change, plus 1 */

	for (size_t i = 0; i < growth->changes.count; i++) {
		size_t found = map_get(&latest, changes[i].site);
		struct trace_change *earlier = found ? &changes[found - 1] : NULL;

		if (earlier && interval_of(growth, earlier->time) == interval_of(growth, changes[i].time)) {
			earlier->blocks += changes[i].blocks;
			earlier->bytes += changes[i].bytes;
			changes[i].blocks = changes[i].bytes = 0;
		} else {
			map_put(&latest, changes[i].site, i + 1);
		}
	}
	map_free(&latest);
	drop_zeros(growth, 0);
	growth->merged = growth->closed;
}

void growth_advance(struct growth *growth, uint64_t time, growth_closer *closer, void *owner)
{
	if (interval_of(growth, time) == interval_of(growth, growth->time))
		return;
	close_sites(growth, closer, owner);
	growth->time = time;
	while (interval_of(growth, time) >= MOST_INTERVALS)
		growth->doublings++;
	if (growth->closed < larger(2 * growth->merged, FIRST_MERGE))
		return;
	for (merge(growth);
	     growth->closed > SPARE_CHANGES + CHANGES_PER_SITE * growth->sites && interval_of(growth, time);
	     merge(growth))
		growth->doublings++;
}

void growth_open(struct growth *growth, context_id site, struct level level)
{
	struct trace_change *change = VECTOR_PUSH(&growth->changes, struct trace_change);

	if (change)
		*change = (struct trace_change){ site, .time = growth->time, -level.blocks, -level.bytes };
}

uint64_t growth_settle(struct growth *growth, growth_closer *closer, void *owner)
{
	close_sites(growth, closer, owner);
	merge(growth);
	return UINT64_C(1) << FIRST_SHIFT << growth->doublings;
}
