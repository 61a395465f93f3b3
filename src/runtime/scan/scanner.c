#include "runtime/scan/scanner.h"

#include "runtime/base/process.h"
#include "runtime/blocks/list.h"
#include "runtime/os/fault.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"
#include "runtime/scan/marks.h"

enum { WORD = sizeof(uintptr_t), SMALL_RANGE = 16 << 10 };

static bool has_candidates(const struct marker *marker)
{
	return marker->candidates_found != marker->candidates_followed;
}

ALWAYS_INLINE uintptr_t waiting_word(const struct marker *marker, uint32_t age)
{
	return marker->candidates[(marker->candidates_found - age) % WAITING_CANDIDATES].word;
}

struct job {
	struct marker *marker;
	struct range range;
};

ALWAYS_INLINE void consider(struct marker *marker, struct range span, uintptr_t word, uintptr_t place)
{
	if (!range_holds(span, word) || !block_index_may_find(&marker->index, word))
		return;
	blocks_prefetch_first(word);
	blocks_prefetch_second(waiting_word(marker, WAITING_CANDIDATES / 3));
	blocks_prefetch_third(waiting_word(marker, WAITING_CANDIDATES / 3 * 2));
	marker->candidates[marker->candidates_found++ % WAITING_CANDIDATES] =
		(struct candidate){ word, place, marker->scanned };
	if (marker->candidates_found - marker->candidates_followed == WAITING_CANDIDATES)
		marker_follow_candidate(marker);
}

static NOINLINE void scan_for_unusual_pointers(struct marker *marker, struct range range)
{
	const uintptr_t address_bits = UINTPTR_MAX >> 16, low_tag = 15;
	size_t step = settings.pointers & POINTERS_UNALIGNED ? 1 : WORD;

	for (uintptr_t at = range.start; at + WORD <= range.end; at += step) {
		uintptr_t word =
			*(const any_word *)at & (settings.pointers & POINTERS_TAGGED ? address_bits : UINTPTR_MAX);

		if (settings.pointers & POINTERS_TAGGED && word & low_tag)
			consider(marker, marker->index.span, word & ~low_tag, at);
		consider(marker, marker->index.span, word, at);
	}
}

static void scan_words(void *data)
{
	const struct job job = *(const struct job *)data;
	const struct range span = job.marker->index.span;

	if (unlikely(settings.pointers))
		return scan_for_unusual_pointers(job.marker, job.range);
	for (uintptr_t at = job.range.start; at + WORD <= job.range.end; at += WORD)
		consider(job.marker, span, *(const any_word *)at, at);
}

static void scan_readable(struct range range, void *marker)
{
	struct job job = { marker, range };

	for (uintptr_t fault; job.range.start < range.end && (fault = fault_try(scan_words, &job));)
		job.range.start =
			align_down(range_holds(job.range, fault) ? fault : job.range.start, system_page_size) +
			system_page_size;
}

static void scan_all(struct marker *marker, struct range range)
{
	if (likely(range.end - range.start < SMALL_RANGE))
		scan_readable(range, marker);
	else
		pages_each_touched(range, scan_readable, marker);
}

/* Visits the parts of a range that lie in none of a list's blocks. */
static NOINLINE void scan_around(struct marker *marker, struct range range, const struct vector *list,
				 void (*visit)(struct marker *marker, struct range part))
{
	const struct block *end = (const struct block *)list->items + list->count;

	for (const struct block *block = block_list_from(list, range.start);
	     block && block < end && block->address < range.end; block++) {
		if (range.start < block->address)
			visit(marker, (struct range){ range.start, block->address });
		range.start = align_up(block->address + block->size, WORD);
	}
	if (range.start < range.end)
		visit(marker, range);
}

/* What a pool's block points to is held by that block, and not by the memory around it. */
static void scan_live(struct marker *marker, struct range range)
{
	const struct block *block =
		unlikely(marker->pools.list.count) ? block_list_from(&marker->pools.list, range.start) : NULL;

	if (block && !(block->address <= range.start && range.end <= block->address + block->size))
		scan_around(marker, range, &marker->pools.list, scan_all);
	else
		scan_all(marker, range);
}

static void scan(struct marker *marker, struct range range)
{
	if (unlikely(range.end - range.start >= SCANNER_SMALLEST_STACK && marker->dead.count))
		scan_around(marker, range, &marker->dead, scan_live);
	else
		scan_live(marker, range);
}

static void scan_block(struct marker *marker, struct queued_block queued)
{
	struct block block = { .size = queued.size };

	if (unlikely(queued.size == UINT32_MAX))
		block_index_find(&marker->index, queued.address, &block);
	marker->scanned = queued.node;
	scan(marker, (struct range){ queued.address, queued.address + block.size });
}

void scanner_read_root(struct marker *marker, struct range memory)
{
	scan(marker, memory);
	while (has_candidates(marker))
		marker_follow_candidate(marker);
}

void scanner_drain(struct marker *marker)
{
	marker->is_in_global = false;
	for (struct queued_block queued;;) {
		if (queue_take(&marker->queue, &queued))
			scan_block(marker, queued);
		else if (has_candidates(marker))
			marker_follow_candidate(marker);
		else
			break;
	}
	marker->scanned = marker->holder = 0;
}
