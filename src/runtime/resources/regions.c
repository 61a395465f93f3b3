#include "runtime/resources/regions.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/resources/registry.h"

void regions_add(const void *start, size_t size)
{
	lock_acquire();
	struct entry *region = registry_find(ENTRY_REGION, size, (uintptr_t)start);

	if (!registry_is_plausible(start, size)) {
		process_add_notice("a root region was left out: its size is over 16 TiB, or its start is no address");
	} else if (region || (region = registry_add(ENTRY_REGION, size, (uintptr_t)start))) {
		region->size = size;
		region->additions++;
	}
	lock_release();
}

bool regions_remove(const void *start, size_t size)
{
	lock_acquire();
	struct entry *region = registry_find(ENTRY_REGION, size, (uintptr_t)start);

	if (!region)
		process_add_notice("the program removed a root region that it had not added with that start and size");
	else if (!--region->additions)
		registry_remove(region);
	lock_release();
	return region;
}
