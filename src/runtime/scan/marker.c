#include "runtime/scan/marker.h"

#include "runtime/base/process.h"
#include "runtime/blocks/list.h"
#include "runtime/os/fault.h"
#include "runtime/os/system.h"
#include "runtime/record/tree.h"
#include "runtime/scan/interior.h"
#include "runtime/scan/loader_blocks.h"
#include "runtime/scan/marks.h"
#include "runtime/scan/scanner.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/python/objects.h"

enum { WORD = sizeof(uintptr_t) };

unsigned marker_unused_roots;

struct interior_only {
	struct block block;
	retention_id holder;
	uintptr_t place;
	struct trace_root root;
};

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
	marker_enqueue(marker, block, node);
}

void marker_count(struct marker *marker, const struct block *block, enum leak_kind kind, enum mark mark)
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

/* The interpreter keeps many of its arrays by a pointer past a header. */
static bool is_past_python_header(const struct block *block, uintptr_t pointer)
{
	enum { LONGEST_HEADER = 64 };

	return python_objects.are_tracked && pointer - block->address <= LONGEST_HEADER &&
	       python_objects_is_interpreter(modules_by_id(tree_caller_of(block->site).module));
}

static NOINLINE void reach_interior(struct marker *marker, const struct block *block, uintptr_t pointer)
{
	if (interior_counts_as_start(block, pointer) || loader_blocks_include(marker, block) ||
	    is_past_python_header(block, pointer))
		return marker_count(marker, block, LEAK_REACHABLE, COUNTED);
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
			marker_count(marker, block, LEAK_REACHABLE, COUNTED);
		else
			reach_interior(marker, block, pointer);
	} else if (marker->phase == PHASE_POSSIBLE && mark <= INTERIOR_ONLY) {
		marker_count(marker, block, LEAK_POSSIBLE, COUNTED);
	} else if (marker->phase == PHASE_LEADERS &&
		   (mark == UNREACHED || (mark == LEADER && block->mark != marker->leader))) {
		*block->mark = FOLLOWER;
		if (mark == UNREACHED)
			marker_enqueue(marker, block, 0);
	} else if (marker->phase == PHASE_LEADERS) {
		marker->has_cycle |= mark == LEADER;
	} else if (marker->phase == PHASE_INDIRECT && mark == FOLLOWER) {
		marker_count(marker, block, LEAK_INDIRECT, COUNTED_FOLLOWER);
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

/* Applies python_objects_resolve() to the pointer that is being followed. */
static NOINLINE uintptr_t resolve_for_python(struct marker *marker, struct block block)
{
	if (*block.mark != COUNTED)
		return python_objects_resolve(&block, marker->word);
	if (marker->retention->with_reachable && marker->phase == PHASE_REACHABLE)
		python_names_add_again(&marker->python_names, &block, &marker->index, marker->place);
	return marker->word;
}

void marker_follow_candidate(struct marker *marker)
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
		scanner_read_root(marker, memory);
}

/* A piece that is smaller than any stack is never taken for part of one. */
void marker_add_registers(struct marker *marker, struct trace_root root, struct range memory)
{
	for (uintptr_t at = memory.start; at < memory.end; at += SCANNER_SMALLEST_STACK / 2)
		marker_add_root(marker, root,
				(struct range){ at, smaller(at + SCANNER_SMALLEST_STACK / 2, memory.end) });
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
	scanner_drain(marker);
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
		marker_count(marker, &pending->block, LEAK_POSSIBLE, COUNTED);
	}
	scanner_drain(marker);
}

uint64_t marker_uncounted(const struct marker *marker)
{
	const struct trace_amount *totals = marker->retention->totals;

	return marker->index.own_blocks - totals[LEAK_REACHABLE].blocks - totals[LEAK_POSSIBLE].blocks;
}

bool marker_has_reached_all(struct marker *marker)
{
	scanner_drain(marker);
	return !marker_uncounted(marker);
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
