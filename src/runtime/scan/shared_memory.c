#include "runtime/scan/shared_memory.h"

#include "runtime/os/maps.h"
#include "runtime/os/pages.h"
#include "runtime/os/process.h"
#include "runtime/record/mappings.h"

#include <string.h>

/* Reading a page that is not resident takes memory, and perhaps the disk. Small mappings are not counted. */
enum { READ_BUDGET = 256 << 20, SMALL_MAPPING = 1 << 20 };

enum backing { BACKING_FILE, BACKING_MEMORY, BACKING_KERNEL_RING, BACKING_DEVICE };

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
		{ "/dev/shm/", BACKING_MEMORY },
		{ "/memfd:", BACKING_MEMORY },
		{ "/SYSV", BACKING_MEMORY },
		{ "[anon_shmem:", BACKING_MEMORY },
		{ "/dev/", BACKING_DEVICE },
		{ "/sys/", BACKING_DEVICE },
		{ "/dmabuf:", BACKING_DEVICE },
		{ "/", BACKING_FILE },
	};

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

/* Reading a device's memory may have side effects. */
static bool note_if_shared(const struct maps_entry *entry, void *ranges)
{
	enum backing backing = backing_of(entry->name);
	bool is_wanted = entry->is_shared && entry->is_writable && backing != BACKING_DEVICE &&
			 !(backing == BACKING_MEMORY && pages_covers_shared_memory() &&
			   range_set_holds(&mappings, entry->range.start));
	struct range *noted = is_wanted ? VECTOR_PUSH(ranges, struct range) : NULL;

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
