#include "runtime/scan/shared_memory.h"

#include "runtime/base/process.h"
#include "runtime/base/range_set.h"
#include "runtime/os/maps.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"
#include "runtime/resources/mappings.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

/* Reading a page that is not resident takes memory, and perhaps the disk. Small mappings are not counted. */
enum { READ_BUDGET = 256 << 20, SMALL_MAPPING = 1 << 20 };

enum backing {
	BACKING_FILE,
	BACKING_MEMORY,
	BACKING_MEMORY_FILE, /* on tmpfs: reading a hole would fill it for good */
	BACKING_KERNEL_RING,
	BACKING_DEVICE, /* reading it may have side effects */
};

struct range shared_memory_of_runtime;

struct search {
	struct marker *marker;
	size_t budget;
};

static enum backing backing_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum backing backing;
	} known[] = {
		{ "anon_inode:[io_uring]", BACKING_KERNEL_RING },
		{ "/[aio]", BACKING_KERNEL_RING },
		{ "/dev/zero", BACKING_MEMORY },
		{ "/dev/shm/", BACKING_MEMORY_FILE },
		{ "/memfd:", BACKING_MEMORY },
		{ "/SYSV", BACKING_MEMORY },
		{ "[anon_shmem:", BACKING_MEMORY },
		{ "/dev/", BACKING_DEVICE },
		{ "/sys/", BACKING_DEVICE },
		{ "/dmabuf:", BACKING_DEVICE },
		{ "/", BACKING_FILE },
	};

	struct statfs system = { 0 };

	if (strncmp(name, "/dev/", strlen("/dev/")) != 0 && SYSCALL(SYS_statfs, name, &system) == 0 &&
	    system.f_type == TMPFS_MAGIC)
		return BACKING_MEMORY_FILE;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strncmp(name, known[i].prefix, strlen(known[i].prefix)) == 0)
			return known[i].backing;
	return BACKING_DEVICE;
}

static struct trace_root root_at(struct range range)
{
	return (struct trace_root){ .kind = ROOT_MAPPING, .address = range.start };
}

static void read_whole(struct search *search, struct range range)
{
	size_t size = range.end - range.start, allowed = size <= SMALL_MAPPING ? size : smaller(size, search->budget);
	size_t read = marker_add_every_page(search->marker, root_at(range),
					    (struct range){ range.start, range.start + allowed });

	search->budget -= size <= SMALL_MAPPING ? 0 : read;
	if (read == allowed && allowed < size && !marker_has_reached_all(search->marker))
		process_add_notice(
			"past 256 MiB of shared mappings, only resident pages were searched for pointers; a block "
			"that only another page points to is reported as lost");
}

/* In memory, the search of the roots has seen all but what was swapped out or taken out of the page table. */
static bool needs_reading(const struct maps_entry *entry)
{
	if (range_holds(shared_memory_of_runtime, entry->range.start))
		return false;
	enum backing backing = entry->is_shared && entry->is_writable ? backing_of(entry->name) : BACKING_DEVICE;

	if (backing != BACKING_MEMORY && backing != BACKING_MEMORY_FILE)
		return backing != BACKING_DEVICE;
	if (pages_covers_shared_memory() && range_set_holds(&mappings, entry->range.start))
		return false;
	return backing == BACKING_MEMORY || entry->range.end - entry->range.start <= SMALL_MAPPING;
}

static bool note_if_shared(const struct maps_entry *entry, void *ranges)
{
	struct range *noted = needs_reading(entry) ? VECTOR_PUSH(ranges, struct range) : NULL;

	if (noted)
		*noted = entry->range;
	return true;
}

void shared_memory_mark(struct marker *marker)
{
	struct search search = { marker, READ_BUDGET };
	struct vector shared = { 0 };
	/* Without the kernel's list, any of the program's mappings may be one of the shared ones. */
	const struct vector *ranges =
		!maps_each(note_if_shared, &shared) && mappings_some_are_shared ? &mappings.ranges : &shared;

	VECTOR_EACH (struct range, range, ranges)
		read_whole(&search, *range);
	vector_free(&shared);
}
