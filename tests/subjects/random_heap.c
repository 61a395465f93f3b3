/*
 * A random program whose leaks are known:  random_heap SEED [dangling]
 *
 * Each thread builds a forest of partly written blocks of up to 2 MiB, and resizes, frees and loses parts of it. A
 * model follows along, with its addresses disguised. With "dangling", some frees leave their pointer in place. Every
 * fourth seed loses nothing. It prints how many blocks and bytes are lost, and how many of those blocks a dangling
 * pointer now leads to because their address was used again.
 */
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4, STEPS = 1500, ROOTS = 512, ROOT = 0, LARGEST_ORDER = 21 };
enum state { FREED, HELD, LOST, DANGLING /* not a block, but a pointer to a freed one */ };

struct node {
	uintptr_t disguised;
	size_t size, slot;
	int holder; /* -1 once no pointer to it is left */
	enum state state;
	bool is_covered;
};

static struct forest {
	void *volatile roots[ROOTS];
	struct node nodes[STEPS + 1];
	int count;
	uint64_t random;
} forests[MOST_THREADS];
static size_t carelessness; /* one step in so many forgets what it should free; 0 for none */
static bool dangles;

static size_t below(struct forest *forest, size_t limit)
{
	uint64_t mixed = forest->random += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	return ((mixed ^ mixed >> 27) * 0x94d049bb133111eb >> 16) % limit;
}

/* Half are small, and the orders of magnitude of the rest are equally likely. */
static size_t random_size(struct forest *forest)
{
	size_t order = 3 + below(forest, below(forest, 2) ? 6 : LARGEST_ORDER - 3);

	return (1UL << order) + below(forest, 1UL << order);
}

static void *volatile *slots_of(const struct node *node)
{
	return (void *volatile *)~node->disguised;
}

/* A block that is held, or the roots. */
static int random_holder(struct forest *forest)
{
	int index;

	do
		index = (int)below(forest, (size_t)forest->count);
	while (forest->nodes[index].state != HELD);
	return index;
}

static void lose(struct forest *forest, int index)
{
	forest->nodes[index].state = LOST;
	for (int i = index + 1; i < forest->count; i++)
		if (forest->nodes[i].holder == index && forest->nodes[i].state == HELD)
			lose(forest, i);
}

static void release(struct forest *forest, int index, bool with_contents);

/* The holder is about to give up its slots from `first` to before `end`. */
static void vacate(struct forest *forest, int holder, size_t first, size_t end, bool with_contents)
{
	for (int i = holder + 1; i < forest->count; i++) {
		struct node *node = &forest->nodes[i];

		if (node->holder != holder || node->slot < first || node->slot >= end)
			continue;
		if (node->state == HELD && with_contents)
			release(forest, i, true);
		else if (node->state == HELD)
			lose(forest, i);
		node->holder = -1;
	}
}

static void release(struct forest *forest, int index, bool with_contents)
{
	vacate(forest, index, 0, SIZE_MAX, with_contents);
	free((void *)slots_of(&forest->nodes[index]));
	forest->nodes[index].state = FREED;
}

static bool is_careful(struct forest *forest)
{
	return !carelessness || below(forest, carelessness);
}

static void add_block(struct forest *forest)
{
	int holder = below(forest, 4) ? random_holder(forest) : ROOT;
	size_t size = random_size(forest), slot = below(forest, forest->nodes[holder].size / sizeof(void *));
	size_t way = below(forest, 10);

	vacate(forest, holder, slot, slot + 1, is_careful(forest));
	char *block = way == 0 ? calloc(size, 1) : way == 1 ? memalign(64, size) : malloc(size);

	assert(block);
	memset(block, 'x', below(forest, size < 4096 ? size : 4096) / 8 * 8);
	slots_of(&forest->nodes[holder])[slot] = block;
	forest->nodes[forest->count++] = (struct node){ ~(uintptr_t)block, size, slot, holder, HELD };
}

static void resize_block(struct forest *forest, int index)
{
	struct node *node = &forest->nodes[index];
	size_t size = random_size(forest), slots = size / sizeof(void *);

	vacate(forest, index, slots, SIZE_MAX, is_careful(forest));
	/* Half of an old pointer could complete an address later. */
	if (size % sizeof(void *) && slots < node->size / sizeof(void *))
		slots_of(node)[slots] = NULL;
	void *block = realloc((void *)slots_of(node), size);

	assert(block);
	slots_of(&forest->nodes[node->holder])[node->slot] = block;
	node->disguised = ~(uintptr_t)block;
	node->size = size;
}

static void free_block(struct forest *forest, int index)
{
	struct node *node = &forest->nodes[index];

	release(forest, index, is_careful(forest));
	if (below(forest, 10) == 0 && dangles) {
		node->state = DANGLING;
		return;
	}
	slots_of(&forest->nodes[node->holder])[node->slot] = NULL;
	node->holder = -1;
}

static void *work(void *data)
{
	struct forest *forest = data;

	for (int step = 0; step < STEPS / 2; step++) {
		int index = random_holder(forest);
		size_t choice = index == ROOT ? 0 : below(forest, 10);

		if (choice < 6)
			add_block(forest);
		else if (choice < 8)
			resize_block(forest, index);
		else
			free_block(forest, index);
	}
	return NULL;
}

static bool is_in_sight(const struct forest *forest, int index)
{
	return index >= 0 && (forest->nodes[index].state == HELD || forest->nodes[index].is_covered);
}

static bool is_dangled_at(const struct node *block)
{
	for (const struct forest *forest = forests; forest < forests + MOST_THREADS; forest++)
		for (const struct node *node = forest->nodes; node < forest->nodes + forest->count; node++)
			if (node->state == DANGLING && is_in_sight(forest, node->holder) &&
			    block->disguised - node->disguised < block->size)
				return true;
	return false;
}

static void print_truth(void)
{
	size_t blocks = 0, bytes = 0, covered = 0;

	for (size_t before = SIZE_MAX; before != covered;) {
		before = covered;
		blocks = bytes = covered = 0;
		for (struct forest *forest = forests; forest < forests + MOST_THREADS; forest++) {
			for (struct node *node = forest->nodes; node < forest->nodes + forest->count; node++) {
				if (node->state != LOST)
					continue;
				node->is_covered =
					node->is_covered || is_in_sight(forest, node->holder) || is_dangled_at(node);
				blocks++;
				bytes += node->size;
				covered += node->is_covered;
			}
		}
	}
	printf("%zu %zu %zu\n", blocks, bytes, covered);
}

int main(int count, char **arguments)
{
	unsigned long seed = strtoul(arguments[1], NULL, 10), threads = seed % 3 == 0   ? 1
									: seed % 3 == 1 ? 2
											: MOST_THREADS;
	pthread_t workers[MOST_THREADS];

	carelessness = (const size_t[]){ 0, 4, 32, 256 }[seed % 4];
	dangles = count > 2;
	for (size_t i = 0; i < threads; i++) {
		forests[i].nodes[ROOT] =
			(struct node){ ~(uintptr_t)forests[i].roots, sizeof forests[i].roots, 0, -1, HELD };
		forests[i].count = 1;
		forests[i].random = (seed * MOST_THREADS + i) << 32;
	}
	/* The second half is done by other threads, which free what the first ones allocated. */
	for (size_t half = 0; half < 2; half++) {
		for (size_t i = 1; i < threads; i++)
			assert(pthread_create(&workers[i], NULL, work, &forests[(i + half) % threads]) == 0);
		work(&forests[half % threads]);
		for (size_t i = 1; i < threads; i++)
			pthread_join(workers[i], NULL);
	}
	print_truth();
	return 0;
}
