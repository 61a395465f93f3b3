#include "tool/live/breakdown.h"

#include "common/run_protocol.h"
#include "tool/base/amount.h"
#include "tool/base/table.h"
#include "tool/live/arenas.h"
#include "tool/live/limits.h"
#include "tool/live/proc.h"
#include "tool/live/resources.h"

#include <unistd.h>

/* What glibc adds to a block on average, and how it aligns a thread's heap. */
enum { BLOCK_OVERHEAD = 16, THREAD_HEAP = 64 << 20, LARGEST_GUARD = 64 << 10 };

/* How many pages one reading may search in vain for large blocks. */
enum { SEARCHED_PAGES = 64 << 10 };

/* Addresses whose owner the live profile names. */
struct owned_range {
	uint64_t start, end;
	enum memory_part part;
};

struct classifier {
	struct breakdown *breakdown;
	const struct areas *areas;
	const struct resources *resources;
	GArray *ranges;
	unsigned next_range;
	int memory; /* if the older large blocks can be told from the older mappings; else -1 */
	unsigned search_budget;
	struct trace_resource_sum older_mappings;
};

static int by_start(const void *left, const void *right)
{
	return -table_descending(((const struct owned_range *)left)->start, ((const struct owned_range *)right)->start);
}

static GArray *owned_ranges_of(const struct trace *profile, const struct resources *resources)
{
	GArray *ranges = g_array_new(false, false, sizeof(struct owned_range));
	uint64_t page = (uint64_t)getpagesize();

	for (unsigned i = 0; i < profile->modules->len; i++) {
		const struct trace_module *module =
			&g_array_index(profile->modules, struct trace_named_module, i).module;
		struct owned_range range = { module->start, (module->end + page - 1) / page * page,
					     module->flags & MODULE_LEAKTRACE ? PART_LEAKTRACE : PART_FILES };

		g_array_append_val(ranges, range);
	}
	for (unsigned i = 0; i < resources->slots->len; i++) {
		const struct live_resource *resource = &g_array_index(resources->slots, struct live_resource, i);
		struct owned_range range = { resource->id, resource->id + resource->size, PART_MAPPINGS };

		if (resource->kind == RESOURCE_MAPPING)
			g_array_append_val(ranges, range);
	}
	g_array_sort(ranges, by_start);
	return ranges;
}

/* The live profile, and the journal in the directory of `run`. */
static bool is_runtimes_file(const struct area *area)
{
	return area->flags & AREA_SHARED && (g_pattern_match_simple("*/" LIVE_PREFIX "*" LIVE_ENDING "*", area->name) ||
					     g_pattern_match_simple("*/leaktrace-*/" RUN_JOURNAL "*", area->name));
}

static bool is_thread_heap(const struct area *area)
{
	return area->start % THREAD_HEAP == 0 && area->flags & AREA_UNRESERVED;
}

/* Stacks that glibc keeps for new threads, and those of threads that it starts itself, are known by their guards. */
static bool is_stack(const struct classifier *classifier, const struct area *area)
{
	const struct area *below = area == (const void *)classifier->areas->list->data ? NULL : area - 1;

	return resources_has_thread_on(classifier->resources, area) ||
	       (below && below->end == area->start && !(below->flags & AREA_ACCESSIBLE) && !*below->name &&
		below->end - below->start <= LARGEST_GUARD);
}

/* Where the bytes of an area go that lie in no owned range. */
static uint64_t *counter_of(const struct classifier *classifier, const struct area *area)
{
	struct breakdown *breakdown = classifier->breakdown;
	uint64_t *parts = breakdown->memory.parts;

	if (is_runtimes_file(area) || (area_is_anonymous(area) && area->flags & AREA_RANDOM_ACCESS))
		return &parts[PART_LEAKTRACE];
	if (g_str_equal(area->name, "[stack]"))
		return &parts[PART_STACKS];
	if (!area_is_anonymous(area))
		return &parts[area_is_file(area) ? PART_FILES : PART_MAPPINGS];
	if (g_str_equal(area->name, "[heap]") || (breakdown->is_glibc && is_thread_heap(area)))
		return &breakdown->in_arenas;
	return is_stack(classifier, area) ? &parts[PART_STACKS] : &breakdown->unassigned;
}

/* After an attach, memory without an owner is glibc's large blocks or the program's mappings. Returns the latter. */
static struct extent take_older_mappings(struct classifier *classifier, const struct area *area, uint64_t start,
					 uint64_t end)
{
	if (classifier->memory < 0 || start >= end || !(area->flags & AREA_WRITABLE))
		return (struct extent){ 0 };
	struct extent blocks = arenas_mapped_blocks(classifier->memory, classifier->areas, area, start, end,
						    &classifier->search_budget);
	uint64_t resident = areas_resident_in(classifier->areas, area, start, end);
	struct extent rest = { end - start - blocks.size, resident - MIN(resident, blocks.resident) };

	classifier->breakdown->live_in_large_blocks += blocks.resident;
	classifier->older_mappings.count += rest.size > 0;
	classifier->older_mappings.bytes += rest.size;
	classifier->older_mappings.resident += rest.resident;
	return rest;
}

/* Moves a piece from what is `left` of an area to a part. */
static void assign(struct breakdown *breakdown, enum memory_part part, struct extent piece, struct extent *left)
{
	uint64_t resident = MIN(piece.resident, left->resident);

	breakdown->memory.parts[part] += resident;
	*left = (struct extent){ left->size - MIN(left->size, piece.size), left->resident - resident };
}

/* The kernel joins neighbouring mappings, so one area may have several owners. */
static void classify_area(struct classifier *classifier, const struct area *area)
{
	struct breakdown *breakdown = classifier->breakdown;
	const struct owned_range *ranges = (const void *)classifier->ranges->data;
	uint64_t *counter = counter_of(classifier, area), gap_start = area->start;
	struct extent left = { area->end - area->start, area->resident };

	while (classifier->next_range < classifier->ranges->len && ranges[classifier->next_range].end <= area->start)
		classifier->next_range++;
	for (unsigned i = classifier->next_range; i < classifier->ranges->len && ranges[i].start < area->end; i++) {
		if (ranges[i].end <= area->start || (!area_is_anonymous(area) && ranges[i].part != PART_LEAKTRACE))
			continue;
		uint64_t start = MAX(ranges[i].start, area->start), end = MIN(ranges[i].end, area->end);

		if (counter == &breakdown->unassigned)
			assign(breakdown, PART_MAPPINGS, take_older_mappings(classifier, area, gap_start, start),
			       &left);
		assign(breakdown, ranges[i].part,
		       (struct extent){ end - start, areas_resident_in(classifier->areas, area, start, end) }, &left);
		gap_start = MAX(gap_start, end);
	}
	if (counter == &breakdown->unassigned)
		assign(breakdown, PART_MAPPINGS, take_older_mappings(classifier, area, gap_start, area->end), &left);
	*counter += left.resident;
	breakdown->memory.swapped += area->swapped;
	if (area->flags & AREA_ACCESSIBLE && (counter == &breakdown->in_arenas || counter == &breakdown->unassigned))
		breakdown->memory.allocator_retained += left.size - MIN(left.size, left.resident);
	breakdown->copy_may_differ |= area->flags & AREA_WRITABLE && !is_runtimes_file(area) &&
				      area->flags & (AREA_SHARED | AREA_NOT_INHERITED);
}

static void estimate_heap(struct breakdown *breakdown, const struct trace *profile, const struct live_heap *heap)
{
	struct trace_amount live = amount_less(profile->summary.allocated, profile->summary.freed);

	amount_add(&live, heap->inherited);
	/* Size classes waste about a tenth. */
	breakdown->live = live.bytes + (breakdown->is_glibc ? live.blocks * BLOCK_OVERHEAD : live.bytes / 10);
}

static void classify_all(struct breakdown *breakdown, int thread, const struct trace *profile,
			 const struct live_heap *heap, const struct areas *areas, const struct resources *resources)
{
	g_autoptr(GArray) ranges = owned_ranges_of(profile, resources);
	struct classifier classifier = { breakdown,
					 areas,
					 resources,
					 ranges,
					 .memory = heap->has_older_blocks && breakdown->is_glibc
							   ? proc_open(thread, "mem")
							   : -1,
					 .search_budget = SEARCHED_PAGES,
					 .older_mappings.kind = RESOURCE_MAPPING };

	for (unsigned i = 0; i < areas->list->len; i++)
		classify_area(&classifier, &g_array_index(areas->list, struct area, i));
	if (classifier.memory < 0)
		return;
	if (classifier.older_mappings.count)
		g_array_append_val(breakdown->resource_sums, classifier.older_mappings);
	breakdown->knows_free =
		arenas_free_bytes(classifier.memory, heap, areas, &breakdown->free_in_arenas, breakdown->pinned_chunks);
	close(classifier.memory);
}

struct breakdown breakdown_read(int pid, const struct trace *profile)
{
	size_t position = 0;
	const struct live_heap *heap = trace_next_record(profile, LIVE_HEAP, sizeof *heap, &position);
	int thread = proc_running_thread(pid);
	/* A runtime that does not describe its heap does not mark its own memory either. */
	struct areas *areas = heap ? areas_read(thread) : NULL;
	struct resources resources = resources_read(pid, profile);
	struct breakdown breakdown = { .is_known = areas != NULL,
				       .resource_sums = resources_by_site(thread, &resources, areas),
				       .pinned_chunks = g_array_new(false, false, sizeof(struct free_chunk)),
				       .copy_may_differ = !areas,
				       .is_glibc = g_str_equal(profile->allocator, "glibc") };

	if (areas) {
		classify_all(&breakdown, thread, profile, heap, areas, &resources);
		estimate_heap(&breakdown, profile, heap);
		breakdown.has_older_blocks = heap->has_older_blocks;
		breakdown.memory.is_attached = breakdown.has_older_blocks;
		limits_read(pid, &breakdown.memory);
		areas_free(areas);
	}
	resources_clear(&resources);
	breakdown_divide_heap(&breakdown, NULL);
	return breakdown;
}

void breakdown_clear(struct breakdown *breakdown)
{
	g_clear_pointer(&breakdown->resource_sums, g_array_unref);
	g_clear_pointer(&breakdown->pinned_chunks, g_array_unref);
}

/* Outside its arenas glibc maps only live blocks. The other allocators' memory is all that has no other owner. */
void breakdown_divide_heap(struct breakdown *breakdown, const struct trace_occupancy *occupancy)
{
	uint64_t *parts = breakdown->memory.parts, all = breakdown->in_arenas + breakdown->unassigned;
	uint64_t live = MIN(occupancy && occupancy->in_use ? occupancy->resident : breakdown->live, all), unused = 0;

	if (breakdown->knows_free) {
		unused = MIN(breakdown->free_in_arenas, breakdown->in_arenas);
		live = breakdown->in_arenas - unused + MIN(breakdown->unassigned, breakdown->live_in_large_blocks);
	} else if (!breakdown->has_older_blocks) {
		unused = breakdown->is_glibc ? breakdown->in_arenas - (live - MIN(live, breakdown->unassigned))
					     : all - live;
	}
	parts[PART_HEAP] = live;
	parts[PART_ALLOCATOR_FREE] = unused;
	parts[PART_OTHER] = all - live - unused;
	breakdown->memory.older = breakdown->has_older_blocks ? parts[PART_OTHER] : 0;
}
