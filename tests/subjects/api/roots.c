/* Ignored blocks and root regions. */
#include "cases.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void *allocate_parent(void *unused)
{
	kept = malloc(5000);
	*(void **)kept = malloc(30);
	return NULL;
}

CASE(ignoring)
{
	on_thread(allocate_parent);
	leaktrace_ignore((char *)kept + 4000);
	leaktrace_ignore(kept = malloc(7));
	free(kept);
	leaktrace_ignore(&count);
	kept = NULL;
	lose(100);
}

/* The region lies in a lost block, so it is no root by itself. Its second page is unreadable. */
static volatile uintptr_t hidden_region;

static void *make_region(void *unused)
{
	size_t page = (size_t)getpagesize();
	void **region = aligned_alloc(page, 2 * page);

	mprotect((char *)region + page, page, PROT_NONE);
	*region = malloc(50);
	leaktrace_add_root(region, 2 * page);
	leaktrace_add_root(region, 2 * page);
	hidden_region = ~(uintptr_t)region;
	return NULL;
}

static void *remove_region(void *unused)
{
	leaktrace_remove_root((void *)~hidden_region, 2 * (size_t)getpagesize());
	return NULL;
}

CASE(regions)
{
	on_thread(make_region);
	on_thread(remove_region);
	printf("%ld ", leaktrace_check());
	on_thread(remove_region);
	printf("%ld\n", leaktrace_check());
}

/* Only its last page is mapped. */
static void *make_sparse_region(void *unused)
{
	size_t size = 1UL << 38, page = (size_t)getpagesize();
	char *region = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	munmap(region, size - page);
	mprotect(region + size - page, page, PROT_READ | PROT_WRITE);
	*(void **)(region + size - page) = malloc(50);
	leaktrace_add_root(region, size);
	return NULL;
}

CASE(vast_sizes)
{
	on_thread(make_sparse_region);
	leaktrace_add_root(&count, (size_t)-8);
	leaktrace_add_root(MAP_FAILED, 4096);
	leaktrace_add_root((char *)MAP_FAILED - 4095, 4096);
	leaktrace_pool_alloc(&count, &count, (size_t)-8);
	lose(10);
}
