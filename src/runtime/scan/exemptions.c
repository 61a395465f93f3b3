#include "runtime/scan/exemptions.h"

#include "runtime/os/system.h"
#include "runtime/record/labels.h"
#include "runtime/record/tree.h"
#include "runtime/resources/registry.h"

#include <sys/mman.h>

enum { SMALL_HOLE_PAGES = 16 };

static bool is_all_mapped(struct range pages)
{
	return SYSCALL(SYS_msync, pages.start, pages.end - pages.start, MS_ASYNC) == 0;
}

/* The kernel tells that only by letting it be mapped. */
static bool is_all_unmapped(struct range pages)
{
	long address = SYSCALL(SYS_mmap, pages.start, pages.end - pages.start, PROT_NONE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);

	if (address >= 0)
		SYSCALL(SYS_munmap, address, pages.end - pages.start);
	return (uintptr_t)address == pages.start;
}

/* The marker gets past a hole with one fault for each page, so the region is halved until its holes are small. */
static void mark_around_holes(struct marker *marker, struct trace_root root, struct range range)
{
	struct range pages = { align_down(range.start, system_page_size), align_up(range.end, system_page_size) };
	uintptr_t middle = align_down(range.start + (range.end - range.start) / 2, system_page_size);

	if (range.end - range.start <= SMALL_HOLE_PAGES * system_page_size || is_all_mapped(pages)) {
		marker_add_root(marker, root, range);
	} else if (!is_all_unmapped(pages)) {
		mark_around_holes(marker, root, (struct range){ range.start, middle });
		mark_around_holes(marker, root, (struct range){ middle, range.end });
	}
}

static void mark_region(struct entry *entry, void *marker)
{
	if (entry->type == ENTRY_REGION)
		mark_around_holes(marker, (struct trace_root){ .kind = ROOT_REGION, .address = entry->address },
				  (struct range){ entry->address, entry->address + entry->size });
}

static void keep_if_ignored(struct block *block, void *marker)
{
	if (labels_of(block->site)->ignored)
		marker_keep(marker, (struct trace_root){ .kind = ROOT_UNTRACKED }, block->address);
}

void exemptions_mark(struct marker *marker)
{
	registry_each(mark_region, marker);
	if (labels_any_are_ignored())
		marker_each_block(marker, BLOCKS_OWN, keep_if_ignored);
}

static bool is_from_client_request(const struct block *block)
{
	return tree_is_own(block->site) &&
	       heap_function_is_request((enum heap_function)frames_describe(tree_node(block->site)->frame).value);
}

void exemptions_keep_containers(struct marker *marker)
{
	VECTOR_EACH (struct block, block, &marker->pools.list) {
		struct block container;

		if (is_from_client_request(block) && block_index_find(&marker->index, block->address, &container) &&
		    !marker_has_counted(&container) && tree_is_own(container.site)) {
			retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_UNTRACKED });
			marker_keep_alone(marker, &container);
		}
	}
}
