/*
 * model SEED THREADS STEPS: makes random allocation calls on many threads, which trade blocks and now and then fork.
 * Every process keeps its own totals, and prints them as a line of JSON for comparison with leaktrace's counters.
 * All that else allocates is pthread_create, which a run with no steps measures.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 512, MOST_THREADS = 32, FORKS_PER_THREAD = 2, STEPS_IN_CHILD = 2000, STACK_SIZE = 1 << 18 };

struct block {
	char *address;
	size_t size;
};

/* Whoever sets `busy` owns the block. */
struct slot {
	atomic_flag busy;
	struct block block;
};

struct totals {
	_Atomic uint64_t allocations, frees, bytes_allocated, bytes_freed, lost_blocks, lost_bytes;
};

struct actor {
	uint64_t random;
	struct slot *slots;
	struct totals *totals;
};

static struct slot shared_slots[SLOTS], child_slots[SLOTS];
static struct totals shared_totals, child_totals;
static long steps;

static uint64_t draw(struct actor *actor, uint64_t limit)
{
	actor->random = actor->random * 6364136223846793005 + 1442695040888963407;
	return (actor->random >> 33) % limit;
}

static size_t draw_size(struct actor *actor)
{
	return draw(actor, 100) ? draw(actor, 300) : draw(actor, 300000);
}

static void *call_allocator(struct actor *actor, size_t size)
{
	size_t alignment = (size_t)16 << draw(actor, 6);
	void *address = NULL;

	switch (draw(actor, 8)) {
	case 0:
		return calloc(size, 1);
	case 1:
		return realloc(NULL, size);
	case 2:
		return memalign(alignment, size);
	case 3:
		return aligned_alloc(alignment, size);
	case 4:
		return posix_memalign(&address, alignment, size) == 0 ? address : NULL;
	case 5:
		return valloc(size);
	default:
		return malloc(size);
	}
}

static void book_allocation(struct actor *actor, struct block *block, void *address, size_t size)
{
	assert(address);
	*block = (struct block){ memset(address, 0, size), size };
	actor->totals->allocations++;
	actor->totals->bytes_allocated += size;
}

static void book_free(struct actor *actor, struct block *block)
{
	actor->totals->frees++;
	actor->totals->bytes_freed += block->size;
	block->address = NULL;
}

__attribute__((noipa)) static void act_on(struct actor *actor, struct block *block)
{
	size_t size = draw_size(actor);
	uint64_t choice = draw(actor, 100);

	if (!block->address) {
		book_allocation(actor, block, call_allocator(actor, size), size);
	} else if (choice < 60) {
		free(block->address);
		book_free(actor, block);
	} else if (choice < 95) {
		void *moved =
			choice % 2 ? realloc(block->address, size + 1) : reallocarray(block->address, size + 1, 1);

		book_free(actor, block);
		book_allocation(actor, block, moved, size + 1);
	} else if (choice < 99) {
		assert(!malloc(PTRDIFF_MAX - size) && !realloc(block->address, PTRDIFF_MAX - size));
	} else {
		actor->totals->lost_blocks++;
		actor->totals->lost_bytes += block->size;
		block->address = NULL;
	}
}

/* Varies the stack, so that the calls come from many contexts. */
__attribute__((noipa)) static void step(struct actor *actor, uint64_t depth)
{
	struct slot *slot = &actor->slots[draw(actor, SLOTS)];

	if (depth) {
		step(actor, depth - 1);
		__asm__ volatile("");
	} else if (!atomic_flag_test_and_set(&slot->busy)) {
		act_on(actor, &slot->block);
		atomic_flag_clear(&slot->busy);
	}
}

static void print_totals(const struct totals *totals)
{
	char line[512];
	int length = snprintf(line, sizeof line,
			      "{\"pid\": %d, \"allocations\": %lu, \"frees\": %lu, \"bytes_allocated\": %lu, "
			      "\"bytes_freed\": %lu, \"lost_blocks\": %lu, \"lost_bytes\": %lu}\n",
			      getpid(), totals->allocations, totals->frees, totals->bytes_allocated,
			      totals->bytes_freed, totals->lost_blocks, totals->lost_bytes);

	assert(write(STDOUT_FILENO, line, length) == length);
}

static void fork_actor(const struct actor *parent)
{
	pid_t child = fork();

	if (child == 0) {
		struct actor actor = { ~parent->random, child_slots, &child_totals };

		for (int i = 0; i < STEPS_IN_CHILD; i++)
			step(&actor, draw(&actor, 8));
		print_totals(&child_totals);
		_exit(0);
	}
	assert(child > 0 && waitpid(child, NULL, 0) == child);
}

static void *work(void *seed)
{
	struct actor actor = { (uintptr_t)seed, shared_slots, &shared_totals };

	for (long i = 0; i < steps; i++) {
		step(&actor, draw(&actor, 8));
		if (i % (steps / FORKS_PER_THREAD) == steps / FORKS_PER_THREAD / 2)
			fork_actor(&actor);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];

	assert(argc == 4);
	uintptr_t seed = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);

	steps = strtol(argv[3], NULL, 10);
	assert(count <= MOST_THREADS);
	for (uintptr_t i = 0; i < count; i++) {
		pthread_attr_t small;

		assert(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, STACK_SIZE) == 0);
		assert(pthread_create(&threads[i], &small, work, (void *)(seed * MOST_THREADS + i)) == 0);
	}
	for (uintptr_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	print_totals(&shared_totals);
	return 0;
}
