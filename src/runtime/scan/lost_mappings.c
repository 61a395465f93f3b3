#include "runtime/scan/lost_mappings.h"

#include "runtime/os/system.h"
#include "runtime/record/tree.h"
#include "runtime/resources/mapping_origins.h"
#include "runtime/resources/mappings.h"
#include "runtime/scan/dead_memory.h"
#include "runtime/scan/exemptions.h"
#include "runtime/scan/shared_memory.h"
#include "runtime/unwind/modules.h"

#include <errno.h>
#include <sys/mman.h>

/* A part may have been unmapped by a direct system call. */
static void list_own_parts(struct vector *blocks)
{
	const struct vector *parts = mapping_origins_list();

	for (size_t i = parts->count; i--;) {
		const struct mapping_part *part = (const struct mapping_part *)parts->items + i;
		bool counts =
			tree_is_own(part->origin.site) && SYSCALL(SYS_msync, part->range.start, 1, MS_ASYNC) != -ENOMEM;
		struct block *block = counts ? VECTOR_PUSH(blocks, struct block) : NULL;

		if (block)
			*block = (struct block){ part->range.start, part->range.end - part->range.start,
						 part->origin.site, BLOCK_MAPPING };
	}
}

static struct range range_of(const struct block *block)
{
	return (struct range){ block->address, block->address + block->size };
}

/*
 * A mapping that the heap's scan does not read, such as a device's, is not read here either. Nor is the loader's data:
 * it still points to where ld.so.cache lay, which is where the program's first mappings go.
 */
static void leave_out_unread(struct marker *marker)
{
	struct range_set unread = { 0 };

	VECTOR_EACH (struct block, block, &marker->pools.list)
		range_set_add(&unread, range_of(block));
	VECTOR_EACH (struct range, range, &mappings.ranges)
		range_set_remove(&unread, *range);
	VECTOR_EACH (struct range, range, &unread.ranges)
		dead_memory_add(&marker->dead, *range);
	vector_free(&unread.ranges);
	for (const struct module *module = modules_first(); module; module = module->next)
		if (module->is_loader)
			dead_memory_add(&marker->dead, (struct range){ module->facts.start, module->facts.end });
}

static bool has_unreached(const struct marker *marker)
{
	VECTOR_EACH (struct block, block, &marker->pools.list)
		if (!*block->mark)
			return true;
	return false;
}

static void mark(struct marker *marker, const struct snapshot *own)
{
	struct range_set all = mappings;

	leave_out_unread(marker);
	/* While the roots are marked, only the mappings that cannot be findings are among them. */
	mappings = (struct range_set){ 0 };
	VECTOR_EACH (struct range, range, &all.ranges)
		range_set_add(&mappings, *range);
	VECTOR_EACH (struct block, block, &marker->pools.list)
		range_set_remove(&mappings, range_of(block));
	roots_mark_all(marker, own);
	vector_free(&mappings.ranges);
	mappings = all;
	exemptions_mark(marker);
	marker_mark_reachable(marker);
	if (has_unreached(marker))
		shared_memory_mark(marker);
	marker_mark_reachable(marker);
	marker_mark_possible(marker);
}

/* A pointer into any part keeps the whole mapping. */
static void collect_lost(const struct marker *marker, struct vector *lost)
{
	struct map reached = { 0 }, positions = { 0 };

	VECTOR_EACH (struct block, block, &marker->pools.list)
		if (*block->mark)
			map_put(&reached, mapping_origins_at(block->address).mapping, true);
	VECTOR_EACH (struct block, block, &marker->pools.list) {
		struct mapping_part part = mapping_origins_at(block->address);
		uint64_t position = map_get(&positions, part.mapping);
		struct lost_mapping *mapping = NULL;

		if (position) {
			((struct lost_mapping *)lost->items)[position - 1].bytes += block->size;
		} else if (!map_get(&reached, part.mapping) && (mapping = VECTOR_PUSH(lost, struct lost_mapping))) {
			*mapping = (struct lost_mapping){ block->address, block->size, part.origin };
			map_put(&positions, part.mapping, lost->count);
		}
	}
	map_free(&reached);
	map_free(&positions);
}

static void add_path(const struct retention *paths, const struct trace_retention_node *node, struct retention *blocks,
		     struct vector *held)
{
	struct trace_held_mapping *mapping = VECTOR_PUSH(held, struct trace_held_mapping);

	if (!mapping)
		return;
	*mapping = (struct trace_held_mapping){ .site = node->site, .amount = node->amount };
	for (size_t step = 0; node->parent; step++) {
		node = (const struct trace_retention_node *)paths->list.items + node->parent - 1;
		if (step < MAPPING_HOLDERS)
			mapping->holders[step] = node->site;
	}
	struct trace_root *root = node->root ? VECTOR_PUSH(&blocks->roots, struct trace_root) : NULL;

	if (root) {
		*root = ((const struct trace_root *)paths->roots.items)[node->root - 1];
		mapping->root = root->id = (uint32_t)blocks->roots.count;
	}
}

void lost_mappings_find(const struct snapshot *own, struct retention *blocks, struct vector *lost, struct vector *held)
{
	struct retention paths = { .with_reachable = blocks->with_reachable };
	struct marker marker = { .retention = &paths };

	list_own_parts(&marker.pools.list);
	if (!marker.pools.list.count)
		return;
	blocks_clear_marks();
	block_index_build(&marker.index, tree_first_own);
	marker_admit_pool_blocks(&marker);
	mark(&marker, own);
	collect_lost(&marker, lost);
	VECTOR_EACH (struct trace_retention_node, node, &paths.list) {
		frame_id frame = tree_node(node->site)->frame;

		if (paths.with_reachable &&
		    (frame == FUNCTION_FRAMES + FUNCTION_MMAP || frame == FUNCTION_FRAMES + FUNCTION_SHMAT))
			add_path(&paths, node, blocks, held);
	}
	marker_free(&marker);
	retention_free(&paths);
}
