// what: What a program has freed leaves its resident set, though threads that have ended allocated it; mallinfo2 follows.
// build: -fno-builtin
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
// skip: qemu: the resident set is the emulator's
#include "../hosts/host.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

enum { TOTAL = 192 << 20, KEEP_ONE_IN = 500 };

static void **blocks;
static size_t size, count;

static size_t resident(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[256], *rest;

	assert(file && fgets(line, sizeof line, file) && strtoul(line, &rest, 10) && fclose(file) == 0);
	return strtoul(rest, NULL, 10) * getpagesize();
}

static size_t in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* It frees some as it goes, so that its slabs stay its own. */
static void *fill(void *unused)
{
	for (size_t i = 0; i < count; i++)
		memset(blocks[i] = malloc(size), 1, size);
	for (size_t i = 1; i < count; i += 8)
		free(blocks[i]), blocks[i] = NULL;
	return unused;
}

static void free_all_but(size_t one_in)
{
	for (size_t i = 0; i < count; i++)
		if (!one_in || i % one_in)
			free(blocks[i]), blocks[i] = NULL;
}

int main(void)
{
	static const size_t sizes[] = { 200, 5000, 100000, 3 << 20 };

	/* A block that is freed while it is locked must not stand in the way of the others. */
	void *locked = malloc(40000);

	assert(locked && mlock(locked, 40000) == 0);
	free(locked);
	malloc_trim(0);
	blocks = malloc(TOTAL / sizes[0] * sizeof *blocks);
	memset(blocks, 0, TOTAL / sizes[0] * sizeof *blocks);
	for (size_t i = 0, start = resident(); i < sizeof sizes / sizeof *sizes; i++) {
		size_t before = in_use();

		count = TOTAL / (size = sizes[i]);
		pthread_join(start_thread(fill), NULL);
		assert(in_use() - before >= TOTAL / 8 * 7 - size && in_use() - before < TOTAL);
		free_all_but(0);
		assert(in_use() - before < 4096 && resident() < start + TOTAL / 4);

		fill(NULL);
		free_all_but(KEEP_ONE_IN);
		assert(malloc_trim(0) == 1 && resident() < start + TOTAL / 8);
		free_all_but(0);
		malloc_trim(0);
		assert(mallinfo2().keepcost == 0 && resident() < start + TOTAL / 64);
	}
	free(blocks);
	puts("ok");
}
