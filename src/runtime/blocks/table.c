#include "runtime/blocks/table.h"

#include "runtime/base/assertions.h"
#include "runtime/base/memory.h"
#include "runtime/os/pages.h"

table_branch *_Atomic table_trunk[GRAINS][1 << TRUNK_BITS] BULKY;

/* Bounds of the addresses that have leaves, so that a small heap is gone through quickly. */
static _Atomic uintptr_t lowest[GRAINS] = { UINTPTR_MAX, UINTPTR_MAX }, highest[GRAINS];

static size_t cell_count(enum grain grain)
{
	return LEAF_SPAN >> grain_shift(grain);
}

/* Fills an empty slot with fresh memory, unless another thread is quicker. */
static void *fill_slot(void *_Atomic *slot, size_t size)
{
	void *found = LOAD_ACQUIRE(slot), *fresh = found ? NULL : memory_map(size);

	if (fresh && atomic_compare_exchange_strong(slot, &found, fresh))
		return fresh;
	memory_unmap(fresh, size);
	return found;
}

table_cell *table_add_leaf(enum grain grain, uintptr_t address)
{
	uintptr_t start = align_down(address, LEAF_SPAN) << 16 >> 16, bound;
	table_branch *branch =
		fill_slot((void *_Atomic *)&table_trunk[grain][start >> (LEAF_BITS + BRANCH_BITS)], sizeof *branch);

	if (!branch)
		return NULL;
	for (bound = lowest[grain]; bound > start && !atomic_compare_exchange_weak(&lowest[grain], &bound, start);)
		;
	for (bound = highest[grain];
	     bound <= start && !atomic_compare_exchange_weak(&highest[grain], &bound, start + LEAF_SPAN);)
		;
	return fill_slot((void *_Atomic *)&(*branch)[start >> LEAF_BITS & ((1 << BRANCH_BITS) - 1)],
			 cell_count(grain) * (sizeof(table_cell) + 1) + LEAF_SPARE_BYTES);
}

bool table_find(uintptr_t address, struct block *block)
{
	block->state = BLOCK_NONE;
	for (enum grain grain = 0; grain < GRAINS && !(block->state & BLOCK_LIVE); grain++) {
		table_cell *leaf = table_leaf(grain, address);
		struct block found = leaf ? table_decode(grain, leaf, address) : (struct block){ 0 };

		if (found.state < BLOCK_FREED || found.address != address)
			continue;
		/* A later block may have overwritten a freed one's extension. */
		if (found.state == BLOCK_FREED && found.size >= CELL_LONG_SIZE &&
		    (LOAD_RELAXED(&leaf[table_index(grain, address) + 1]) & CELL_STATE) != BLOCK_EXTENSION)
			found.size = 0;
		*block = found;
	}
	return block->state != BLOCK_NONE;
}

ALWAYS_INLINE bool find_around_at(enum grain grain, uintptr_t address, size_t reach, struct block *block)
{
	uintptr_t step = 1U << grain_shift(grain), limit = align_down(address - smaller(reach, address), step);

	for (uintptr_t at = align_down(address, step); at >= limit && at <= address; at -= step) {
		table_cell *leaf = table_leaf(grain, at);
		uintptr_t stop = larger(limit, align_down(at, LEAF_SPAN));

		if (!leaf) {
			at = stop;
			continue;
		}
		for (table_cell *cell = &leaf[table_index(grain, at)]; at > stop && !(LOAD_RELAXED(cell) & BLOCK_LIVE);
		     cell--)
			at -= step;
		if (!(LOAD_RELAXED(&leaf[table_index(grain, at)]) & BLOCK_LIVE))
			continue;
		struct block found = table_decode(grain, leaf, at);

		*block = found;
		/* Blocks do not overlap, so the nearest one decides. */
		if (found.address <= address)
			return address - found.address < larger(found.size, 1);
	}
	return false;
}

bool table_find_around(uintptr_t address, size_t reach, struct block *block)
{
	return find_around_at(GRAIN_COARSE, address, reach, block) ||
	       (LOAD_RELAXED(&highest[GRAIN_FINE]) && find_around_at(GRAIN_FINE, address, reach, block));
}

void table_amend(uintptr_t address, enum block_state state, context_id site)
{
	for (enum grain grain = 0; grain < GRAINS; grain++) {
		table_cell *leaf = table_leaf(grain, address);
		struct block found = leaf ? table_decode(grain, leaf, address) : (struct block){ 0 };

		if (found.state & BLOCK_LIVE && found.address == address)
			table_insert(grain, address, found.size, site, state);
	}
}

/* A block with a long size has the next cell too. */
bool table_take_displaced(enum grain grain, uintptr_t address, size_t size, struct block *block)
{
	table_cell *leaf = table_leaf(grain, address);
	size_t own = table_index(grain, address), last = smaller(own + (size >= CELL_LONG_SIZE), cell_count(grain) - 1);

	for (size_t index = own - !!own; leaf && index <= last; index++) {
		uint32_t value = LOAD_RELAXED(&leaf[index]);

		if (!(value & BLOCK_LIVE) ||
		    (index < own && (value >> CELL_SIZE_SHIFT & CELL_LONG_SIZE) != CELL_LONG_SIZE))
			continue;
		*block = table_decode(grain, leaf, align_down(address, LEAF_SPAN) + (index << grain_shift(grain)));
		STORE_RELAXED(&leaf[index], 0);
		return true;
	}
	return false;
}

struct iteration {
	void (*visit)(struct block *block, void *data);
	void *data;
	enum grain grain;
	table_cell *leaf;
	uintptr_t start; /* of the leaf's addresses */
};

static void each_leaf(struct iteration *iteration, void (*visit)(struct iteration *iteration))
{
	uintptr_t branch_span = (uintptr_t)LEAF_SPAN << BRANCH_BITS;

	for (enum grain grain = 0; grain < GRAINS; grain++) {
		for (uintptr_t start = lowest[grain]; start < highest[grain]; start += LEAF_SPAN) {
			if (!table_trunk[grain][start / branch_span])
				start = align_down(start, branch_span) + branch_span - LEAF_SPAN;
			iteration->grain = grain;
			iteration->start = start;
			iteration->leaf = table_leaf(grain, start);
			if (iteration->leaf)
				visit(iteration);
		}
	}
}

static void visit_cells(struct range part, void *data)
{
	const struct iteration iteration = *(const struct iteration *)data;

	for (table_cell *cell = (table_cell *)part.start; cell < (table_cell *)part.end; cell++) {
		if (LOAD_RELAXED(cell) & BLOCK_LIVE) {
			struct block block = table_decode(
				iteration.grain, iteration.leaf,
				iteration.start + ((uintptr_t)(cell - iteration.leaf) << grain_shift(iteration.grain)));

			iteration.visit(&block, iteration.data);
		}
	}
}

static void visit_leaf(struct iteration *iteration)
{
	pages_each_touched((struct range){ (uintptr_t)iteration->leaf,
					   (uintptr_t)(iteration->leaf + cell_count(iteration->grain)) },
			   visit_cells, iteration);
}

void table_each(void (*visit)(struct block *block, void *data), void *data)
{
	ASSERT_WORLD_STOPPED();
	each_leaf(&(struct iteration){ visit, data }, visit_leaf);
}

struct site_iteration {
	void (*visit)(context_id site, void *data);
	void *data;
	size_t cells;
};

static void visit_leaf_sites(struct iteration *iteration)
{
	struct site_iteration *sites = iteration->data;

	sites->cells += cell_count(iteration->grain);
	for (size_t index = 0; index < cell_count(iteration->grain); index++) {
		uint32_t value = LOAD_RELAXED(&iteration->leaf[index]);

		if ((value & CELL_STATE) >= BLOCK_FREED)
			sites->visit(value >> CELL_SITE_SHIFT, sites->data);
	}
}

size_t table_each_site(void (*visit)(context_id site, void *data), void *data)
{
	struct site_iteration sites = { visit, data };

	each_leaf(&(struct iteration){ .data = &sites }, visit_leaf_sites);
	return sites.cells;
}

static void clear_leaf_marks(struct iteration *iteration)
{
	memory_discard(table_marks(iteration->grain, iteration->leaf), cell_count(iteration->grain));
}

void table_clear_marks(void)
{
	each_leaf(&(struct iteration){ 0 }, clear_leaf_marks);
}

static void clear_leaf(struct iteration *iteration)
{
	memory_discard(iteration->leaf, cell_count(iteration->grain) * sizeof(table_cell) + LEAF_SPARE_BYTES);
}

void table_clear(void)
{
	each_leaf(&(struct iteration){ 0 }, clear_leaf);
}
