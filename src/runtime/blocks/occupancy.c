#include "runtime/blocks/occupancy.h"

#include "runtime/base/map.h"
#include "runtime/blocks/index.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"

/* More of glibc's flags in a chunk's size. A thread's arena has its chunks in aligned heaps of at most this size. */
enum { PREVIOUS_IS_IN_USE = 1, CHUNK_IS_IN_THREAD_ARENA = 4, THREAD_HEAP = 64 << 20 };

struct survey {
	struct occupancy *occupancy;
	bool knows_all_blocks;
	struct map positions; /* in `pins`, plus 1, by site */
	struct block last;
	uintptr_t last_end;
	uintptr_t last_heap; /* see heap_of(); 0 if the last block was not one of glibc's */
};

static void add_length(struct range part, void *sum)
{
	*(uint64_t *)sum += part.end - part.start;
}

static uint64_t resident_in(struct range range)
{
	uint64_t bytes = 0;

	if (range.start < range.end)
		pages_each_touched(range, add_length, &bytes);
	return bytes;
}

static void pin(struct survey *survey, const struct block *block, struct range gap, bool counts_block)
{
	struct vector *pins = &survey->occupancy->pins;
	uint64_t bytes = resident_in(gap), position = bytes ? map_get(&survey->positions, block->site + 1UL) : 0;
	struct trace_pin *found = position ? (struct trace_pin *)pins->items + position - 1 : NULL;

	if (bytes && !found && (found = VECTOR_PUSH(pins, struct trace_pin))) {
		*found = (struct trace_pin){ block->site };
		map_put(&survey->positions, block->site + 1UL, pins->count);
	}
	if (!found)
		return;
	found->pinned += bytes;
	found->amount.blocks += counts_block || !found->amount.blocks;
	found->amount.bytes += counts_block || !found->amount.bytes ? block->size : 0;
}

static uintptr_t heap_of(const size_t *block)
{
	return block[-1] & CHUNK_IS_IN_THREAD_ARENA ? align_down((uintptr_t)block, THREAD_HEAP) : 1;
}

/* A thread may have been stopped in the allocator, with the flag changed but not yet the size before it. */
static bool follows_free_chunk(const size_t *block)
{
	uintptr_t start = (uintptr_t)block - CHUNK_HEADER, before = start - block[-2];

	return !(block[-1] & PREVIOUS_IS_IN_USE) && before < start && block[-2] % CHUNK_STEP == 0 &&
	       system_can_read(before) && heap_chunk_of((const void *)(before + CHUNK_HEADER)) == block[-2];
}

/* glibc returns only the top of a heap, so a block pins all that is free below it. */
static struct range visit_chunk(struct survey *survey, const struct block *block)
{
	const size_t *words = (const size_t *)block->address;
	uintptr_t start = block->address - CHUNK_HEADER, former_heap = survey->last_heap;
	struct range chunk = { start, start + heap_chunk_of(words) };

	survey->last_heap = heap_is_fresh_mapping(words) ? 0 : heap_of(words);
	if (!survey->last_heap)
		return (struct range){ start - CHUNK_HEADER, chunk.end - CHUNK_HEADER };
	if (survey->knows_all_blocks && survey->last_heap == former_heap)
		pin(survey, block, (struct range){ survey->last_end, start }, true);
	else if (follows_free_chunk(words))
		pin(survey, block, (struct range){ start - words[-2], start }, true);
	return chunk;
}

/* The others return any page that is wholly free, so a block pins only the rest of its own. */
static struct range visit_slot(struct survey *survey, const struct block *block, bool is_native)
{
	uintptr_t page = align_down(block->address, system_page_size), end = survey->last_end;
	bool shares_page = page < end && end <= block->address;

	if (survey->knows_all_blocks && !shares_page && end && !survey->last_heap)
		pin(survey, &survey->last, (struct range){ end, align_up(end, system_page_size) }, false);
	if (survey->knows_all_blocks)
		pin(survey, block, (struct range){ shares_page ? end : page, block->address }, true);
	survey->last_heap = 0;
	return (struct range){ block->address, block->address + (is_native ? heap.usable_size((void *)block->address)
									   : align_up(block->size, CHUNK_STEP)) };
}

/* After an attach a block may have been freed unseen, and then anything may stand in its header's place. */
static bool is_still_chunk(const struct block *block)
{
	return heap_chunk_of((const void *)block->address) - block->size <= 2 * system_page_size;
}

static void visit(struct block *block, void *data)
{
	struct survey *survey = data;
	struct trace_occupancy *totals = &survey->occupancy->totals;
	bool is_native = heap_knows_every_size() && block->state != BLOCK_WATCHED && !slab_around(block->address) &&
			 (survey->knows_all_blocks || heap.kind != HEAP_GLIBC || is_still_chunk(block));
	struct range extent = is_native && heap.kind == HEAP_GLIBC ? visit_chunk(survey, block)
								   : visit_slot(survey, block, is_native);
	uintptr_t first_page = align_down(extent.start, system_page_size);
	uint64_t resident = resident_in(extent);

	totals->in_use += extent.end - extent.start;
	totals->resident += resident;
	totals->active += resident + align_up(extent.end, system_page_size) - extent.end + extent.start - first_page;
	if (align_down(survey->last_end - 1, system_page_size) == first_page)
		totals->active -= system_page_size;
	survey->last = *block;
	survey->last_end = extent.end;
}

void occupancy_measure(struct occupancy *occupancy, bool knows_all_blocks)
{
	struct survey survey = { occupancy, knows_all_blocks };

	blocks_each(BLOCKS_ALL, visit, &survey);
	map_free(&survey.positions);
}
