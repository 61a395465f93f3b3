#include "runtime/scan/marker.h"

#include "runtime/heap/heap.h"
#include "runtime/os/fault.h"
#include "runtime/os/pages.h"
#include "runtime/os/process.h"
#include "runtime/record/tree.h"
#include "runtime/scan/block_list.h"
#include "runtime/scan/interior.h"
#include "runtime/unwind/modules.h"

enum mark {
	UNREACHED,
	DOUBTED, /* an interior pointer leads to it */
	COUNTED, /* reachable, possible or definite */
	LEADER,  /* lost, and no lost block is known to point to it */
	FOLLOWER,
	COUNTED_FOLLOWER,
};

enum { WORD = sizeof(uintptr_t), SMALL_RANGE = 16 << 10, SMALLEST_STACK = 1024, SITE_OF_LOADER = 1, SITE_OF_PROGRAM };

struct doubt {
	struct block block;
	holding_id holder;
	struct trace_root root;
};

static void enqueue(struct marker *marker, const struct block *block, holding_id holding)
{
	size_t size = block->size;

	/* glibc's least slack follows from the size; the other allocators answer without a lock too. */
	if (unlikely(LOAD_RELAXED(&heap.slack_is_used)) && block->state != BLOCK_SPECIAL && heap_knows_every_size())
		size = larger(size, heap.kind == HEAP_GLIBC ? heap_chunk_for(size) - CHUNK_HEADER
							    : heap.usable_size((void *)block->address));
	if (size >= WORD)
		queue_add(&marker->queue,
			  (struct queued_block){ block->address, (uint32_t)smaller(size, UINT32_MAX), holding });
}

static void count(struct marker *marker, const struct block *block, enum leak_kind kind, enum mark mark)
{
	*block->mark = mark;
	enqueue(marker, block, holdings_add(marker->holdings, marker->holder, kind, block));
}

static bool is_loaders(struct marker *marker, const struct block *block)
{
	uint64_t known = map_get(&marker->loader_sites, block->site);

	if (!known) {
		const struct module *module = modules_by_id(tree_caller_of(block->site).module);
		const struct heap_library *library = module ? heap_library_of(module->object) : NULL;

		/* An allocator's own blocks are like the loader's: the pointers to them lie in memory that is no root.
		 */
		known = (module && module->is_loader) ||
					(library && (library->is_only_allocator || library->kind == HEAP_UNKNOWN))
				? SITE_OF_LOADER
				: SITE_OF_PROGRAM;
		map_put(&marker->loader_sites, block->site, known);
	}
	return known == SITE_OF_LOADER;
}

static NOINLINE void reach_interior(struct marker *marker, const struct block *block, uintptr_t pointer)
{
	if (interior_counts_as_start(block, pointer) || is_loaders(marker, block))
		return count(marker, block, LEAK_REACHABLE, COUNTED);
	struct doubt *doubt = *block->mark == DOUBTED ? NULL : VECTOR_PUSH(&marker->doubts, struct doubt);

	*block->mark = DOUBTED;
	if (doubt)
		*doubt = (struct doubt){ *block, marker->holder, marker->holdings->root };
}

ALWAYS_INLINE void reach(struct marker *marker, const struct block *block, uintptr_t pointer)
{
	enum mark mark = *block->mark;

	if (marker->phase == PHASE_REACHABLE && mark <= DOUBTED) {
		if (likely(pointer == block->address))
			count(marker, block, LEAK_REACHABLE, COUNTED);
		else
			reach_interior(marker, block, pointer);
	} else if (marker->phase == PHASE_POSSIBLE && mark <= DOUBTED) {
		count(marker, block, LEAK_POSSIBLE, COUNTED);
	} else if (marker->phase == PHASE_LEADERS &&
		   (mark == UNREACHED || (mark == LEADER && block->mark != marker->leader))) {
		*block->mark = FOLLOWER;
		if (mark == UNREACHED)
			enqueue(marker, block, 0);
	} else if (marker->phase == PHASE_INDIRECT && mark == FOLLOWER) {
		count(marker, block, LEAK_INDIRECT, COUNTED_FOLLOWER);
	} else if (marker->phase == PHASE_INDIRECT && mark == COUNTED_FOLLOWER) {
		holdings_link(marker->holdings, marker->holder, block->site);
	}
}

ALWAYS_INLINE bool find_block(const struct marker *marker, uintptr_t address, struct block *block)
{
	const struct block *pooled =
		unlikely(marker->pools.list.count) ? block_list_from(&marker->pools.list, address) : NULL;

	if (!pooled || pooled->address > address)
		return census_find(&marker->census, address, block);
	*block = *pooled;
	return true;
}

/* A pointer to a pool's block also keeps the heap block that it was carved from. */
static NOINLINE void reach_container(struct marker *marker, const struct block *found, uintptr_t pointer)
{
	struct block container;

	if (census_find(&marker->census, pointer, &container) && container.mark != found->mark &&
	    tree_is_own(container.site))
		reach(marker, &container, container.address);
}

/* new T[0] gives a pointer just past the end of a block that holds only the length. */
static NOINLINE void reach_empty_array(struct marker *marker, uintptr_t pointer)
{
	struct block block;
	uintptr_t length = 1;

	if (find_block(marker, pointer - 1, &block) && census_may_be_empty_array(&block) && tree_is_own(block.site) &&
	    fault_read(pointer - WORD, &length) && !length)
		reach(marker, &block, block.address);
}

static void follow_oldest_lead(struct marker *marker)
{
	const struct lead *lead = &marker->leads[marker->leads_followed++ % WAITING_LEADS];
	struct block block;

	bool is_inside = find_block(marker, lead->word, &block);

	if (!is_inside && !marker->census.may_have_empty_arrays)
		return;
	marker->holder = lead->holder;
	if (unlikely(marker->root_bias != UINTPTR_MAX)) {
		marker->holdings->root.id = 0;
		marker->holdings->root.address = lead->place - marker->root_bias;
	}
	if (!is_inside)
		return reach_empty_array(marker, lead->word);
	if (tree_is_own(block.site))
		reach(marker, &block, lead->word);
	if (unlikely(marker->pools.list.count))
		reach_container(marker, &block, lead->word);
}

static bool has_leads(const struct marker *marker)
{
	return marker->leads_found != marker->leads_followed;
}

struct sweep {
	struct marker *marker;
	struct range range;
};

static void sweep_words(void *data)
{
	const struct sweep sweep = *(const struct sweep *)data;
	struct marker *marker = sweep.marker;
	const struct range span = marker->census.span;

	for (uintptr_t at = sweep.range.start; at + WORD <= sweep.range.end; at += WORD) {
		uintptr_t word = *(const any_word *)at;

		if (!range_holds(span, word) || !census_may_find(&marker->census, word))
			continue;
		block_table_prefetch(word);
		marker->leads[marker->leads_found++ % WAITING_LEADS] = (struct lead){ word, at, marker->swept };
		if (marker->leads_found - marker->leads_followed == WAITING_LEADS)
			follow_oldest_lead(marker);
	}
}

static void sweep_readable(struct range range, void *marker)
{
	struct sweep sweep = { marker, range };

	for (uintptr_t fault; sweep.range.start < range.end && (fault = fault_try(sweep_words, &sweep));)
		sweep.range.start =
			align_down(range_holds(sweep.range, fault) ? fault : sweep.range.start, process.page_size) +
			process.page_size;
}

static void sweep_all(struct marker *marker, struct range range)
{
	if (likely(range.end - range.start < SMALL_RANGE))
		sweep_readable(range, marker);
	else
		pages_each_touched(range, sweep_readable, marker);
}

/* Visits the parts of a range that lie in none of a list's blocks. */
static NOINLINE void sweep_around(struct marker *marker, struct range range, const struct vector *list,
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
static void sweep_live(struct marker *marker, struct range range)
{
	const struct block *block =
		unlikely(marker->pools.list.count) ? block_list_from(&marker->pools.list, range.start) : NULL;

	if (block && !(block->address <= range.start && range.end <= block->address + block->size))
		sweep_around(marker, range, &marker->pools.list, sweep_all);
	else
		sweep_all(marker, range);
}

static void sweep(struct marker *marker, struct range range)
{
	if (unlikely(range.end - range.start >= SMALLEST_STACK && marker->dead.count))
		sweep_around(marker, range, &marker->dead, sweep_live);
	else
		sweep_live(marker, range);
}

static void sweep_block(struct marker *marker, struct queued_block queued)
{
	struct block block = { .size = queued.size };

	if (unlikely(queued.size == UINT32_MAX))
		census_find(&marker->census, queued.address, &block);
	marker->swept = queued.holding;
	sweep(marker, (struct range){ queued.address, queued.address + block.size });
}

static void drain_queue(struct marker *marker)
{
	marker->root_bias = UINTPTR_MAX;
	for (struct queued_block queued;;) {
		if (queue_take(&marker->queue, &queued))
			sweep_block(marker, queued);
		else if (has_leads(marker))
			follow_oldest_lead(marker);
		else
			break;
	}
	marker->swept = marker->holder = 0;
}

void marker_admit_pool_blocks(struct marker *marker)
{
	pool_blocks_arrange(&marker->pools);
	VECTOR_EACH (struct block, block, &marker->pools.list)
		census_admit(&marker->census, block);
}

void marker_each_block(struct marker *marker, void (*visit)(struct block *block, void *marker))
{
	census_each(visit, marker);
	VECTOR_EACH (struct block, block, &marker->pools.list)
		visit(block, marker);
}

void marker_add_dead(struct marker *marker, struct range memory)
{
	memory.end = align_down(memory.end, WORD);
	struct block *dead = memory.start < memory.end ? VECTOR_PUSH(&marker->dead, struct block) : NULL;

	if (dead)
		*dead = (struct block){ memory.start, memory.end - memory.start };
}

/* Sorts the ranges, and joins those that overlap. */
void marker_arrange_dead(struct marker *marker)
{
	struct block *joined = marker->dead.items;

	block_list_sort(&marker->dead);
	VECTOR_EACH (struct block, dead, &marker->dead) {
		if (dead->address <= joined->address + joined->size)
			joined->size = larger(joined->size, dead->address + dead->size - joined->address);
		else
			*++joined = *dead;
	}
	marker->dead.count = joined ? (size_t)(joined + 1 - (struct block *)marker->dead.items) : 0;
}

void marker_add_root(struct marker *marker, struct trace_root root, struct range memory)
{
	const struct trace_root *current = &marker->holdings->root;

	if (root.kind != current->kind || root.tid != current->tid || root.address != current->address ||
	    root.module != current->module)
		holdings_set_root(marker->holdings, root);
	marker->root_bias = root.kind == ROOT_GLOBAL ? modules_by_id(root.module)->facts.bias : UINTPTR_MAX;
	/* Pointers are aligned within a block, and only a guarded block can itself be unaligned. */
	memory.start = root.kind == ROOT_UNTRACKED ? memory.start : align_up(memory.start, WORD);
	if (memory.start < memory.end)
		sweep(marker, memory);
	while (has_leads(marker))
		follow_oldest_lead(marker);
}

/* A piece that is smaller than any stack is never taken for part of one. */
void marker_add_registers(struct marker *marker, struct trace_root root, struct range memory)
{
	for (uintptr_t at = memory.start; at < memory.end; at += SMALLEST_STACK / 2)
		marker_add_root(marker, root, (struct range){ at, smaller(at + SMALLEST_STACK / 2, memory.end) });
}

size_t marker_add_every_page(struct marker *marker, struct trace_root root, struct range memory)
{
	uintptr_t at = memory.start;

	for (uintptr_t word; at < memory.end && (fault_read(at, &word) || !fault_was_past_end_of_file());
	     at += process.page_size)
		marker_add_root(marker, root, (struct range){ at, smaller(at + process.page_size, memory.end) });
	return smaller(at, memory.end) - memory.start;
}

void marker_keep(struct marker *marker, struct trace_root root, uintptr_t address)
{
	struct block block;

	if (range_holds(marker->census.span, address) && find_block(marker, address, &block))
		marker_add_root(marker, root,
				(struct range){ (uintptr_t)&block.address, (uintptr_t)(&block.address + 1) });
}

void marker_mark_reachable(struct marker *marker)
{
	drain_queue(marker);
}

void marker_mark_possible(struct marker *marker)
{
	marker->phase = PHASE_POSSIBLE;
	VECTOR_EACH (struct doubt, doubt, &marker->doubts) {
		if (*doubt->block.mark != DOUBTED)
			continue;
		if (!doubt->holder)
			holdings_set_root(marker->holdings, doubt->root);
		marker->holder = doubt->holder;
		count(marker, &doubt->block, LEAK_POSSIBLE, COUNTED);
	}
	drain_queue(marker);
}

/*
 * The loader keeps some pointers in memory that it mapped before there was a malloc, so its blocks count as reachable.
 * They are not followed: one may be the dynamic TLS of a finished thread, and the rest point only to each other.
 */
static void keep_if_loaders(struct block *block, void *data)
{
	struct marker *marker = data;

	if (*block->mark == UNREACHED && tree_is_own(block->site) && is_loaders(marker, block)) {
		*block->mark = COUNTED;
		holdings_add(marker->holdings, 0, LEAK_REACHABLE, block);
	}
}

/* As in Valgrind, a block leads until a later one turns out to point to it; so the first block of a cycle stays. */
static void lead_if_lost(struct block *block, void *data)
{
	struct marker *marker = data;

	if (*block->mark != UNREACHED || !tree_is_own(block->site))
		return;
	*block->mark = LEADER;
	marker->leader = block->mark;
	enqueue(marker, block, 0);
	drain_queue(marker);
}

static void count_if_leader(struct block *block, void *data)
{
	if (*block->mark == LEADER) {
		count(data, block, LEAK_DEFINITE, COUNTED);
		drain_queue(data);
	}
}

static bool all_counted(const struct marker *marker)
{
	const struct trace_amount *totals = marker->holdings->totals;

	return totals[LEAK_REACHABLE].blocks + totals[LEAK_POSSIBLE].blocks == marker->census.own_blocks;
}

bool marker_has_reached_all(struct marker *marker)
{
	drain_queue(marker);
	return all_counted(marker);
}

void marker_keep_loaders(struct marker *marker)
{
	holdings_set_root(marker->holdings, (struct trace_root){ .kind = ROOT_LOADER });
	marker_each_block(marker, keep_if_loaders);
}

void marker_mark_lost(struct marker *marker)
{
	if (all_counted(marker))
		return;
	marker->phase = PHASE_LEADERS;
	marker_each_block(marker, lead_if_lost);
	marker->phase = PHASE_INDIRECT;
	marker_each_block(marker, count_if_leader);
}

void marker_free(struct marker *marker)
{
	census_free(&marker->census);
	pool_blocks_free(&marker->pools);
	queue_free(&marker->queue);
	vector_free(&marker->doubts);
	vector_free(&marker->dead);
	map_free(&marker->loader_sites);
}
