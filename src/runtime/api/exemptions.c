#include "runtime/api/exemptions.h"

#include "runtime/api/event_log.h"
#include "runtime/api/exports.h"
#include "runtime/api/kinds.h"
#include "runtime/api/labels.h"
#include "runtime/api/places.h"
#include "runtime/os/lock.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"

#include <sys/mman.h>

enum { SMALL_HOLE_PAGES = 16 };

/* Spares a scan one pass over all blocks. It is read with the world stopped. */
static _Atomic bool any_ignored;

void leaktrace_add_root(const void *start, size_t size)
{
	if (!ANNOTATIONS_ENTER())
		return;
	lock_acquire();
	struct entry *region = ledger_find(ENTRY_REGION, size, (uintptr_t)start);

	if (!ledger_is_plausible(start, size))
		process_add_notice("a root region was left out: its size is over 16 TiB, or its start is no address");
	else if (region || (region = ledger_add(ENTRY_REGION, size, (uintptr_t)start)))
		region->size++;
	lock_release();
	section_leave();
}

void leaktrace_remove_root(const void *start, size_t size)
{
	if (!ANNOTATIONS_ENTER())
		return;
	lock_acquire();
	struct entry *region = ledger_find(ENTRY_REGION, size, (uintptr_t)start);

	if (!region)
		process_add_notice("the program removed a root region that it had not added with that start and size");
	else if (!--region->size)
		ledger_remove(region);
	lock_release();
	section_leave();
}

/* Returns the site that the block is to have. */
static context_id ignore(struct thread *self, struct log_row row)
{
	if (!tree_is_own(row.context) || labels_of(row.context)->ignored)
		return row.context;
	any_ignored = true;
	row.event = LOG_IGNORE;
	row.context = labels_ignored(self, row.context);
	if (event_log_is_on)
		event_log_add(self, &row);
	return row.context;
}

void leaktrace_ignore(const void *address)
{
	struct thread *self = address ? ANNOTATIONS_ENTER() : NULL;
	struct block block;

	if (!self)
		return;
	lock_acquire();
	struct entry *pooled = places_pool_block((uintptr_t)address);

	if (pooled)
		pooled->site = ignore(self, (struct log_row){ .type = pooled->kind->name->text,
							      .bytes = pooled->size,
							      .id = pooled->address,
							      .context = pooled->site,
							      .is_pooled = true });
	lock_release();
	if (!pooled && places_heap_block((uintptr_t)address, &block))
		block_table_amend(
			block.address, block.state,
			ignore(self,
			       (struct log_row){ .bytes = block.size, .id = block.address, .context = block.site }));
	section_leave();
}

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
	struct range pages = { align_down(range.start, process.page_size), align_up(range.end, process.page_size) };
	uintptr_t middle = align_down(range.start + (range.end - range.start) / 2, process.page_size);

	if (range.end - range.start <= SMALL_HOLE_PAGES * process.page_size || is_all_mapped(pages)) {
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
				  (struct range){ entry->address, entry->address + entry->owner });
}

static void keep_if_ignored(struct block *block, void *marker)
{
	if (labels_of(block->site)->ignored)
		marker_keep(marker, (struct trace_root){ .kind = ROOT_UNTRACKED }, block->address);
}

void exemptions_mark(struct marker *marker)
{
	ledger_each(mark_region, marker);
	if (any_ignored)
		marker_each_block(marker, keep_if_ignored);
}
