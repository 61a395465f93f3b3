#include "runtime/scan/loader_blocks.h"

#include "runtime/record/tree.h"
#include "runtime/scan/marks.h"
#include "runtime/unwind/modules.h"

enum { SITE_OF_LOADER = 1, SITE_OF_PROGRAM };

bool loader_blocks_include(struct marker *marker, const struct block *block)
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

/*
 * The loader keeps some pointers in memory that it mapped before there was a malloc, so its blocks count as reachable.
 * They are not followed: one may be the dynamic TLS of a finished thread, and the rest point only to each other.
 */
static void keep_if_loaders(struct block *block, void *data)
{
	struct marker *marker = data;

	if (*block->mark == UNREACHED && tree_is_own(block->site) && loader_blocks_include(marker, block))
		marker_keep_alone(marker, block);
}

void loader_blocks_keep(struct marker *marker)
{
	retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_LOADER });
	marker_each_block(marker, BLOCKS_OWN, keep_if_loaders);
}
