#include "tool/live/accounts.h"

#include "common/run_protocol.h"
#include "tool/base/amount.h"
#include "tool/base/table.h"
#include "tool/live/arenas.h"
#include "tool/live/holdings.h"
#include "tool/live/limits.h"
#include "tool/live/proc.h"

#include <unistd.h>

/* What glibc adds to a block on average, and how it aligns a thread's heap. */
enum { BLOCK_OVERHEAD = 16, THREAD_HEAP = 64 << 20, LARGEST_GUARD = 64 << 10 };

/* How many pages one reading may search in vain for large blocks. */
enum { SEARCHED_PAGES = 64 << 10 };

/* Addresses whose owner the live profile names. */
struct claim {
	uint64_t start, end;
	enum memory_part part;
};

struct survey {
	struct accounts *accounts;
	const struct areas *areas;
	const struct holdings *holdings;
	GArray *claims;
	unsigned next_claim;
	int memory; /* if the older large blocks can be told from the older mappings; else -1 */
	unsigned search_budget;
	struct trace_holding older_mappings;
};

static int by_start(const void *left, const void *right)
{
	return -table_descending(((const struct claim *)left)->start, ((const struct claim *)right)->start);
}

static GArray *claims_of(const struct trace *profile, const struct holdings *holdings)
{
	GArray *claims = g_array_new(false, false, sizeof(struct claim));
	uint64_t page = (uint64_t)getpagesize();

	for (unsigned i = 0; i < profile->modules->len; i++) {
		const struct trace_module *module =
			&g_array_index(profile->modules, struct trace_named_module, i).module;
		struct claim claim = { module->start, (module->end + page - 1) / page * page,
				       module->flags & MODULE_LEAKTRACE ? PART_LEAKTRACE : PART_FILES };

		g_array_append_val(claims, claim);
	}
	for (unsigned i = 0; i < holdings->resources->len; i++) {
		const struct live_resource *resource = &g_array_index(holdings->resources, struct live_resource, i);
		struct claim claim = { resource->id, resource->id + resource->size, PART_MAPPINGS };

		if (resource->kind == RESOURCE_MAPPING)
			g_array_append_val(claims, claim);
	}
	g_array_sort(claims, by_start);
	return claims;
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
static bool is_stack(const struct survey *survey, const struct area *area)
{
	const struct area *below = area == (const void *)survey->areas->list->data ? NULL : area - 1;

	return holdings_has_thread_on(survey->holdings, area) ||
	       (below && below->end == area->start && !(below->flags & AREA_ACCESSIBLE) && !*below->name &&
		below->end - below->start <= LARGEST_GUARD);
}

/* Where the bytes of an area go that nothing claims. */
static uint64_t *account_of(const struct survey *survey, const struct area *area)
{
	struct accounts *accounts = survey->accounts;
	uint64_t *parts = accounts->memory.parts;

	if (is_runtimes_file(area) || (area_is_anonymous(area) && area->flags & AREA_RANDOM_ACCESS))
		return &parts[PART_LEAKTRACE];
	if (g_str_equal(area->name, "[stack]"))
		return &parts[PART_STACKS];
	if (!area_is_anonymous(area))
		return &parts[area_is_file(area) ? PART_FILES : PART_MAPPINGS];
	if (g_str_equal(area->name, "[heap]") || (accounts->is_glibc && is_thread_heap(area)))
		return &accounts->in_arenas;
	return is_stack(survey, area) ? &parts[PART_STACKS] : &accounts->loose;
}

/* After an attach, memory without an owner is glibc's large blocks or the program's mappings. Returns the latter. */
static struct extent take_older_mappings(struct survey *survey, const struct area *area, uint64_t start, uint64_t end)
{
	if (survey->memory < 0 || start >= end || !(area->flags & AREA_WRITABLE))
		return (struct extent){ 0 };
	struct extent blocks =
		arenas_mapped_blocks(survey->memory, survey->areas, area, start, end, &survey->search_budget);
	uint64_t resident = areas_resident_in(survey->areas, area, start, end);
	struct extent rest = { end - start - blocks.size, resident - MIN(resident, blocks.resident) };

	survey->accounts->live_in_large_blocks += blocks.resident;
	survey->older_mappings.count += rest.size > 0;
	survey->older_mappings.bytes += rest.size;
	survey->older_mappings.resident += rest.resident;
	return rest;
}

/* Moves a piece from what is `left` of an area to a part. */
static void assign(struct accounts *accounts, enum memory_part part, struct extent piece, struct extent *left)
{
	uint64_t resident = MIN(piece.resident, left->resident);

	accounts->memory.parts[part] += resident;
	*left = (struct extent){ left->size - MIN(left->size, piece.size), left->resident - resident };
}

/* The kernel joins neighbouring mappings, so one area may have several owners. */
static void survey_area(struct survey *survey, const struct area *area)
{
	struct accounts *accounts = survey->accounts;
	const struct claim *claims = (const void *)survey->claims->data;
	uint64_t *account = account_of(survey, area), unclaimed = area->start;
	struct extent left = { area->end - area->start, area->resident };

	while (survey->next_claim < survey->claims->len && claims[survey->next_claim].end <= area->start)
		survey->next_claim++;
	for (unsigned i = survey->next_claim; i < survey->claims->len && claims[i].start < area->end; i++) {
		if (claims[i].end <= area->start || (!area_is_anonymous(area) && claims[i].part != PART_LEAKTRACE))
			continue;
		uint64_t start = MAX(claims[i].start, area->start), end = MIN(claims[i].end, area->end);

		if (account == &accounts->loose)
			assign(accounts, PART_MAPPINGS, take_older_mappings(survey, area, unclaimed, start), &left);
		assign(accounts, claims[i].part,
		       (struct extent){ end - start, areas_resident_in(survey->areas, area, start, end) }, &left);
		unclaimed = MAX(unclaimed, end);
	}
	if (account == &accounts->loose)
		assign(accounts, PART_MAPPINGS, take_older_mappings(survey, area, unclaimed, area->end), &left);
	*account += left.resident;
	accounts->memory.swapped += area->swapped;
	if (area->flags & AREA_ACCESSIBLE && (account == &accounts->in_arenas || account == &accounts->loose))
		accounts->memory.allocator_retained += left.size - MIN(left.size, left.resident);
	accounts->copy_may_differ |= area->flags & AREA_WRITABLE && !is_runtimes_file(area) &&
				     area->flags & (AREA_SHARED | AREA_NOT_INHERITED);
}

static void estimate_heap(struct accounts *accounts, const struct trace *profile, const struct live_heap *heap)
{
	struct trace_amount live = amount_less(profile->summary.allocated, profile->summary.freed);

	amount_add(&live, heap->inherited);
	/* Size classes waste about a tenth. */
	accounts->live = live.bytes + (accounts->is_glibc ? live.blocks * BLOCK_OVERHEAD : live.bytes / 10);
}

static void survey_all(struct accounts *accounts, int thread, const struct trace *profile, const struct live_heap *heap,
		       const struct areas *areas, const struct holdings *holdings)
{
	g_autoptr(GArray) claims = claims_of(profile, holdings);
	struct survey survey = { accounts,
				 areas,
				 holdings,
				 claims,
				 .memory = heap->has_older_blocks && accounts->is_glibc ? proc_open(thread, "mem") : -1,
				 .search_budget = SEARCHED_PAGES,
				 .older_mappings.kind = RESOURCE_MAPPING };

	for (unsigned i = 0; i < areas->list->len; i++)
		survey_area(&survey, &g_array_index(areas->list, struct area, i));
	if (survey.memory < 0)
		return;
	if (survey.older_mappings.count)
		g_array_append_val(accounts->holdings, survey.older_mappings);
	accounts->knows_free =
		arenas_free_bytes(survey.memory, heap, areas, &accounts->free_in_arenas, accounts->pinned_chunks);
	close(survey.memory);
}

struct accounts accounts_take(int pid, const struct trace *profile)
{
	size_t position = 0;
	const struct live_heap *heap = trace_next_record(profile, LIVE_HEAP, sizeof *heap, &position);
	int thread = proc_running_thread(pid);
	/* A runtime that does not describe its heap does not mark its own memory either. */
	struct areas *areas = heap ? areas_read(thread) : NULL;
	struct holdings holdings = holdings_read(pid, profile);
	struct accounts accounts = { .is_known = areas != NULL,
				     .holdings = holdings_by_site(thread, &holdings, areas),
				     .pinned_chunks = g_array_new(false, false, sizeof(struct free_chunk)),
				     .copy_may_differ = !areas,
				     .is_glibc = g_str_equal(profile->allocator, "glibc") };

	if (areas) {
		survey_all(&accounts, thread, profile, heap, areas, &holdings);
		estimate_heap(&accounts, profile, heap);
		accounts.has_older_blocks = heap->has_older_blocks;
		accounts.memory.is_attached = accounts.has_older_blocks;
		limits_read(pid, &accounts.memory);
		areas_free(areas);
	}
	holdings_clear(&holdings);
	accounts_settle(&accounts, NULL);
	return accounts;
}

void accounts_clear(struct accounts *accounts)
{
	g_clear_pointer(&accounts->holdings, g_array_unref);
	g_clear_pointer(&accounts->pinned_chunks, g_array_unref);
}

/* Outside its arenas glibc maps only live blocks. The other allocators' memory is all that has no other owner. */
void accounts_settle(struct accounts *accounts, const struct trace_occupancy *occupancy)
{
	uint64_t *parts = accounts->memory.parts, all = accounts->in_arenas + accounts->loose;
	uint64_t live = MIN(occupancy && occupancy->in_use ? occupancy->resident : accounts->live, all), unused = 0;

	if (accounts->knows_free) {
		unused = MIN(accounts->free_in_arenas, accounts->in_arenas);
		live = accounts->in_arenas - unused + MIN(accounts->loose, accounts->live_in_large_blocks);
	} else if (!accounts->has_older_blocks) {
		unused = accounts->is_glibc ? accounts->in_arenas - (live - MIN(live, accounts->loose)) : all - live;
	}
	parts[PART_HEAP] = live;
	parts[PART_ALLOCATOR_FREE] = unused;
	parts[PART_OTHER] = all - live - unused;
	accounts->memory.older = accounts->has_older_blocks ? parts[PART_OTHER] : 0;
}
