#include "runtime/blocks/guarded/protection.h"

#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"

#include <sys/mman.h>

enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103, USUAL_MAP_COUNT = 65530, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static bool has_regions;

static void *map(size_t size, int protection)
{
	long address = SYSCALL(SYS_mmap, NULL, size, protection, PRIVATE, -1, 0);

	return address > 0 ? (void *)address : NULL;
}

/* Emulators accept advice that they do not follow, so the result is tried. */
void protection_start(void)
{
	void *page = settings.guard_method == GUARD_METHOD_AUTO ? map(system_page_size, PROT_READ | PROT_WRITE) : NULL;

	has_regions = page && SYSCALL(SYS_madvise, page, system_page_size, GUARD_INSTALL) == 0 &&
		      !system_can_read((uintptr_t)page);
	memory_unmap(page, system_page_size);
}

uint64_t protection_open_limit(void)
{
	return has_regions ? UINT64_MAX : system_read_number("/proc/sys/vm/max_map_count", USUAL_MAP_COUNT) / 8 * 3;
}

void *protection_map(size_t size, size_t open)
{
	char *memory = map(size, has_regions ? PROT_READ | PROT_WRITE : PROT_NONE);

	if (!memory)
		return NULL;
	/* Guard regions are refused in locked memory. */
	if (has_regions ? SYSCALL(SYS_madvise, memory + open, size - open, GUARD_INSTALL) == 0
			: protection_open((struct range){ (uintptr_t)memory, (uintptr_t)memory + open }))
		return memory;
	memory_unmap(memory, size);
	return NULL;
}

bool protection_open(struct range pages)
{
	if (has_regions)
		return SYSCALL(SYS_madvise, pages.start, pages.end - pages.start, GUARD_REMOVE) == 0;
	return SYSCALL(SYS_mprotect, pages.start, pages.end - pages.start, PROT_READ | PROT_WRITE) == 0;
}

void protection_close(struct range pages)
{
	size_t size = pages.end - pages.start;

	/* A new mapping drops the content, and merges with its closed neighbours. */
	if (has_regions ? SYSCALL(SYS_madvise, pages.start, size, GUARD_INSTALL) != 0
			: SYSCALL(SYS_mmap, pages.start, size, PROT_NONE, PRIVATE | MAP_FIXED, -1, 0) < 0)
		memory_discard((void *)pages.start, size);
}
