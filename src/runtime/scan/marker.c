#include "runtime/scan/marker.h"

#include "runtime/base/process.h"
#include "runtime/blocks/list.h"
#include "runtime/os/fault.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"
#include "runtime/record/tree.h"
#include "runtime/scan/interior.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/python/objects.h"

enum mark {
	UNREACHED,
	INTERIOR_ONLY, /* an interior pointer leads to it */
	COUNTED,       /* reachable, possible or definite */
	LEADER,        /* lost, and no lost block is known to point to it */
	FOLLOWER,
	COUNTED_FOLLOWER,
};

enum { WORD = sizeof(uintptr_t), SMALL_RANGE = 16 << 10, SMALLEST_STACK = 1024, SITE_OF_LOADER = 1, SITE_OF_PROGRAM };
enum { MOST_SORTED = 1 << 20 };

unsigned marker_unused_roots;

struct interior_only {
	struct block block;
	retention_id holder;
	uintptr_t place;
	struct trace_root root;
};

static void enqueue(struct marker *marker, const struct block *block, retention_id node)
{
	size_t size = blocks_scanned_size(block);

	if (size >= WORD)
		queue_add(&marker->queue,
			  (struct queued_block){ block->address, (uint32_t)smaller(size, UINT32_MAX), node });
}

static NOINLINE void note_pointer(struct marker *marker, const struct block *block, retention_id node)
{
	struct block holder;
	bool is_in_block = marker->holder && block_index_find(&marker->index, marker->place, &holder);

	retention_set_pointer(marker->retention, node, is_in_block ? &holder : NULL, marker->place,
			      marker->word == block->address);
}

static NOINLINE void note_python_name(struct marker *marker, const struct block *block, retention_id node)
{
	struct block holder;
	bool is_in_block = block_index_find(&marker->index, marker->place, &holder);

	python_names_add(&marker->python_names, block, node, is_in_block ? &holder : NULL, marker->place);
}

ALWAYS_INLINE void enqueue_counted(struct marker *marker, const struct block *block, retention_id node)
{
	if (unlikely(retention_lacks_pointer(marker->retention, node)) && marker->phase <= PHASE_POSSIBLE)
		note_pointer(marker, block, node);
	if (unlikely(python_objects.are_tracked) && marker->retention->with_reachable &&
	    marker->phase <= PHASE_POSSIBLE)
		note_python_name(marker, block, node);
	enqueue(marker, block, node);
}

static void count(struct marker *marker, const struct block *block, enum leak_kind kind, enum mark mark)
{
	*block->mark = mark;
	enqueue_counted(marker, block, retention_add(marker->retention, marker->holder, kind, block));
}

/* Every inherited block is a root anyway. Following it from a global only gives its own blocks a better path. */
static NOINLINE void reach_inherited(struct marker *marker, const struct block *block)
{
	if (marker->phase != PHASE_REACHABLE || *block->mark != UNREACHED || block->site < CHUNK_NODES)
		return;
	*block->mark = COUNTED;
	enqueue_counted(marker, block, retention_add_inherited(marker->retention, marker->holder, block));
}

static bool is_loaders(struct marker *marker, const struct block *block)
{
	uint64_t known = map_get(&marker->loader_sites, block->site);

	if (!known) {
		const struct module *module = modules_by_id(tree_caller_of(block->site).module);
		const struct allocator_library *library = module ? allocator_library_of(module->object) : NULL;

		/*
		 * An allocator's own blocks are like the loader's: the pointers to them lie in memory that is no root.
		 */
		known = (module && module->is_loader) || (library && library->holds_its_blocks) ? SITE_OF_LOADER
												: SITE_OF_PROGRAM;
		map_put(&marker->loader_sites, block->site, known);
	}
	return known == SITE_OF_LOADER;
}

/* The interpreter keeps many of its arrays by a pointer past a header. */
static bool is_pythons(const struct block *block, uintptr_t pointer)
{
	enum { LONGEST_HEADER = 64 };

	return python_objects.are_tracked && pointer - block->address <= LONGEST_HEADER &&
	       python_objects_is_interpreter(modules_by_id(tree_caller_of(block->site).module));
}

static NOINLINE void reach_interior(struct marker *marker, const struct block *block, uintptr_t pointer)
{
	if (interior_counts_as_start(block, pointer) || is_loaders(marker, block) || is_pythons(block, pointer))
		return count(marker, block, LEAK_REACHABLE, COUNTED);
	struct interior_only *pending =
		*block->mark == INTERIOR_ONLY ? NULL : VECTOR_PUSH(&marker->interior_only, struct interior_only);

	*block->mark = INTERIOR_ONLY;
	if (pending)
		*pending = (struct interior_only){ *block, marker->holder, marker->place, marker->retention->root };
}

ALWAYS_INLINE void reach(struct marker *marker, const struct block *block, uintptr_t pointer)
{
	enum mark mark = *block->mark;

	if (marker->phase == PHASE_REACHABLE && mark <= INTERIOR_ONLY) {
		if (likely(pointer == block->address))
			count(marker, block, LEAK_REACHABLE, COUNTED);
		else
			reach_interior(marker, block, pointer);
	} else if (marker->phase == PHASE_POSSIBLE && mark <= INTERIOR_ONLY) {
		count(marker, block, LEAK_POSSIBLE, COUNTED);
	} else if (marker->phase == PHASE_LEADERS &&
		   (mark == UNREACHED || (mark == LEADER && block->mark != marker->leader))) {
		*block->mark = FOLLOWER;
		if (mark == UNREACHED)
			enqueue(marker, block, 0);
	} else if (marker->phase == PHASE_LEADERS) {
		marker->has_cycle |= mark == LEADER;
	} else if (marker->phase == PHASE_INDIRECT && mark == FOLLOWER) {
		count(marker, block, LEAK_INDIRECT, COUNTED_FOLLOWER);
	} else if (marker->phase == PHASE_INDIRECT && mark == COUNTED_FOLLOWER) {
		retention_link(marker->retention, marker->holder, block->site);
	}
}

ALWAYS_INLINE bool find_block(const struct marker *marker, uintptr_t address, struct block *block)
{
	const struct block *pooled =
		unlikely(marker->pools.list.count) ? block_list_from(&marker->pools.list, address) : NULL;

	if (!pooled || pooled->address > address)
		return block_index_find(&marker->index, address, block);
	*block = *pooled;
	return true;
}

/* A pointer to a pool's block also keeps the heap block that it was carved from. */
static NOINLINE void reach_container(struct marker *marker, const struct block *found, uintptr_t pointer)
{
	struct block container;

	if (block_index_find(&marker->index, pointer, &container) && container.mark != found->mark &&
	    tree_is_own(container.site))
		reach(marker, &container, container.address);
}

/* new T[0] gives a pointer just past the end of a block that holds only the length. */
static NOINLINE void reach_empty_array(struct marker *marker, uintptr_t pointer)
{
	struct block block;
	uintptr_t length = 1;

	if (find_block(marker, pointer - 1, &block) && block_may_be_empty_array(&block) && tree_is_own(block.site) &&
	    fault_read(pointer - WORD, &length) && !length)
		reach(marker, &block, block.address);
}

/* What the pointer that is being followed is worth: see python_objects_resolve(). */
static NOINLINE uintptr_t resolve_for_python(struct marker *marker, struct block block)
{
	if (*block.mark != COUNTED)
		return python_objects_resolve(&block, marker->word);
	if (marker->retention->with_reachable && marker->phase == PHASE_REACHABLE)
		python_names_add_again(&marker->python_names, &block, &marker->index, marker->place);
	return marker->word;
}

static void follow_oldest_candidate(struct marker *marker)
{
	const struct candidate *candidate = &marker->candidates[marker->candidates_followed++ % WAITING_CANDIDATES];
	struct block block;

	bool is_inside = find_block(marker, candidate->word, &block);

	if (!is_inside && !marker->index.may_have_empty_arrays)
		return;
	marker->holder = candidate->holder;
	marker->place = candidate->place;
	marker->word = candidate->word;
	if (unlikely(marker->is_in_global)) {
		marker->retention->root.id = 0;
		marker->retention->root.address = candidate->place - marker->root_bias;
	}
	if (!is_inside)
		return reach_empty_array(marker, candidate->word);
	uintptr_t pointer = unlikely(python_objects.are_tracked) ? resolve_for_python(marker, block) : candidate->word;

	if (!pointer)
		return;
	if (tree_is_own(block.site))
		reach(marker, &block, pointer);
	else if (unlikely(marker->retention->with_inherited))
		reach_inherited(marker, &block);
	if (unlikely(marker->pools.list.count))
		reach_container(marker, &block, candidate->word);
}

static bool has_candidates(const struct marker *marker)
{
	return marker->candidates_found != marker->candidates_followed;
}

ALWAYS_INLINE uintptr_t waiting_word(const struct marker *marker, uint32_t age)
{
	return marker->candidates[(marker->candidates_found - age) % WAITING_CANDIDATES].word;
}

struct sweep {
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
		(struct candidate){ word, place, marker->swept };
	if (marker->candidates_found - marker->candidates_followed == WAITING_CANDIDATES)
		follow_oldest_candidate(marker);
}

static NOINLINE void sweep_for_unusual_pointers(struct marker *marker, struct range range)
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

static void sweep_words(void *data)
{
	const struct sweep sweep = *(const struct sweep *)data;
	const struct range span = sweep.marker->index.span;

	if (unlikely(settings.pointers))
		return sweep_for_unusual_pointers(sweep.marker, sweep.range);
	for (uintptr_t at = sweep.range.start; at + WORD <= sweep.range.end; at += WORD)
		consider(sweep.marker, span, *(const any_word *)at, at);
}

static void sweep_readable(struct range range, void *marker)
{
	struct sweep sweep = { marker, range };

	for (uintptr_t fault; sweep.range.start < range.end && (fault = fault_try(sweep_words, &sweep));)
		sweep.range.start =
			align_down(range_holds(sweep.range, fault) ? fault : sweep.range.start, system_page_size) +
			system_page_size;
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
		block_index_find(&marker->index, queued.address, &block);
	marker->swept = queued.node;
	sweep(marker, (struct range){ queued.address, queued.address + block.size });
}

static void drain_queue(struct marker *marker)
{
	marker->is_in_global = false;
	for (struct queued_block queued;;) {
		if (queue_take(&marker->queue, &queued))
			sweep_block(marker, queued);
		else if (has_candidates(marker))
			follow_oldest_candidate(marker);
		else
			break;
	}
	marker->swept = marker->holder = 0;
}

void marker_admit_pool_blocks(struct marker *marker)
{
	pool_blocks_arrange(&marker->pools);
	VECTOR_EACH (struct block, block, &marker->pools.list)
		block_index_admit(&marker->index, block);
}

void marker_each_block(struct marker *marker, enum block_selection selection,
		       void (*visit)(struct block *block, void *marker))
{
	blocks_each(selection, visit, marker);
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
	const struct trace_root *current = &marker->retention->root;
	static const unsigned sorts[] = {
		[ROOT_GLOBAL] = SANITIZER_GLOBALS, [ROOT_TLS] = SANITIZER_TLS, [ROOT_REGION] = SANITIZER_REGIONS
	};

	if (unlikely(marker_unused_roots & sorts[root.kind]))
		return;
	if (root.kind != current->kind || root.tid != current->tid || root.address != current->address ||
	    root.module != current->module)
		retention_set_root(marker->retention, root);
	marker->is_in_global = root.kind == ROOT_GLOBAL;
	marker->root_bias = marker->is_in_global ? modules_by_id(root.module)->facts.bias : 0;
	/* Pointers are aligned within a block, and only a guarded block can itself be unaligned. */
	memory.start = root.kind == ROOT_UNTRACKED || settings.pointers & POINTERS_UNALIGNED
			       ? memory.start
			       : align_up(memory.start, WORD);
	if (memory.start < memory.end)
		sweep(marker, memory);
	while (has_candidates(marker))
		follow_oldest_candidate(marker);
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
	     at += system_page_size)
		marker_add_root(marker, root, (struct range){ at, smaller(at + system_page_size, memory.end) });
	return smaller(at, memory.end) - memory.start;
}

void marker_keep(struct marker *marker, struct trace_root root, uintptr_t address)
{
	struct block block;

	if (!range_holds(marker->index.span, address) || !find_block(marker, address, &block))
		return;
	uintptr_t object = python_objects.are_tracked ? python_object_in(&block).address : 0;
	uintptr_t pointer = object ? object : block.address;

	marker_add_root(marker, root, (struct range){ (uintptr_t)&pointer, (uintptr_t)(&pointer + 1) });
}

bool marker_has_counted(const struct block *block)
{
	return *block->mark == COUNTED;
}

void marker_keep_alone(struct marker *marker, const struct block *block)
{
	*block->mark = COUNTED;
	retention_add(marker->retention, 0, LEAK_REACHABLE, block);
}

void marker_mark_reachable(struct marker *marker)
{
	drain_queue(marker);
}

void marker_mark_possible(struct marker *marker)
{
	marker->phase = PHASE_POSSIBLE;
	VECTOR_EACH (struct interior_only, pending, &marker->interior_only) {
		if (*pending->block.mark != INTERIOR_ONLY)
			continue;
		if (!pending->holder)
			retention_set_root(marker->retention, pending->root);
		marker->holder = pending->holder;
		marker->place = pending->place;
		marker->word = 0;
		count(marker, &pending->block, LEAK_POSSIBLE, COUNTED);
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
		retention_add(marker->retention, 0, LEAK_REACHABLE, block);
	}
}

/*
 * As in Valgrind, a lost block is a clique leader until a later one turns out to point to it; so the first block of a
 * cycle stays.
 */
static void make_leader_if_lost(struct block *block, void *data)
{
	struct marker *marker = data;

	if (*block->mark != UNREACHED || !tree_is_own(block->site))
		return;
	*block->mark = LEADER;
	marker->leader = block->mark;
	enqueue(marker, block, 0);
	drain_queue(marker);
}

static void list_if_lost(struct block *block, void *data)
{
	struct marker *marker = data;
	struct block *listed =
		*block->mark == LEADER || *block->mark == FOLLOWER ? VECTOR_PUSH(&marker->lost, struct block) : NULL;

	if (listed) {
		*listed = *block;
		*block->mark = UNREACHED;
	}
}

/*
 * Which block of a cycle comes first would depend on the allocator's sizes and history. Sites are numbered as they are
 * first used, so in their order it is the block that the program made first, in every run.
 */
static void choose_leaders_by_site(struct marker *marker)
{
	marker_each_block(marker, BLOCKS_OWN, list_if_lost);
	block_list_sort_by_site(&marker->lost);
	VECTOR_EACH (struct block, block, &marker->lost)
		make_leader_if_lost(block, marker);
	vector_free(&marker->lost);
}

static void count_if_leader(struct block *block, void *data)
{
	if (*block->mark == LEADER) {
		count(data, block, LEAK_DEFINITE, COUNTED);
		drain_queue(data);
	}
}

static uint64_t uncounted(const struct marker *marker)
{
	const struct trace_amount *totals = marker->retention->totals;

	return marker->index.own_blocks - totals[LEAK_REACHABLE].blocks - totals[LEAK_POSSIBLE].blocks;
}

bool marker_has_reached_all(struct marker *marker)
{
	drain_queue(marker);
	return !uncounted(marker);
}

void marker_keep_loaders(struct marker *marker)
{
	retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_LOADER });
	marker_each_block(marker, BLOCKS_OWN, keep_if_loaders);
}

void marker_keep_containers(struct marker *marker)
{
	VECTOR_EACH (struct block, block, &marker->pools.list) {
		struct block container;

		if (tree_is_own(block->site) &&
		    heap_function_is_request(
			    (enum heap_function)frames_describe(tree_node(block->site)->frame).value) &&
		    block_index_find(&marker->index, block->address, &container) && *container.mark <= INTERIOR_ONLY &&
		    tree_is_own(container.site)) {
			*container.mark = COUNTED;
			retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_UNTRACKED });
			retention_add(marker->retention, 0, LEAK_REACHABLE, &container);
		}
	}
}

void marker_mark_lost(struct marker *marker)
{
	if (!uncounted(marker))
		return;
	marker->phase = PHASE_LEADERS;
	marker_each_block(marker, BLOCKS_OWN, make_leader_if_lost);
	if (marker->has_cycle && uncounted(marker) <= MOST_SORTED)
		choose_leaders_by_site(marker);
	marker->phase = PHASE_INDIRECT;
	marker_each_block(marker, BLOCKS_OWN, count_if_leader);
}

void marker_free(struct marker *marker)
{
	python_names_conclude(&marker->python_names, marker->retention);
	block_index_free(&marker->index);
	pool_blocks_free(&marker->pools);
	queue_free(&marker->queue);
	vector_free(&marker->interior_only);
	vector_free(&marker->dead);
	map_free(&marker->loader_sites);
}
