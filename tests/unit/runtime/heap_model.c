/*
 * heap_model [SEED]: waves of threads allocate, resize, swap and free blocks of the built-in heap at random, beside a
 * model. Ends with 0 if every block was clean, aligned, recorded and left alone by the others, and all memory came
 * back.
 */
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/random.h"
#include "runtime/blocks/builtin/builtin.h"
#include "runtime/blocks/builtin/redzone.h"
#include "runtime/os/arch.h"
#include "runtime/os/fault.h"
#include "runtime/os/local.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WAVES = 4, THREADS = 3, STEPS = 15000, OWN_BLOCKS = 400, SHARED_BLOCKS = 256, STAMP_SPACING = 1021 };

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

struct model {
	unsigned char *block;
	size_t size;
	context_id site;
};

static struct worker {
	struct builtin_thread heap;
	uint64_t random;
	struct model own[OWN_BLOCKS];
} workers[WAVES * THREADS + 1];
static struct model *_Atomic shared[SHARED_BLOCKS];
static pthread_barrier_t barrier;
static unsigned long seed;

/* What the heap needs beyond surroundings.c. */
_Thread_local struct local local;
size_t system_page_size;
_Atomic bool section_any_was_abandoned;

bool system_thread_exists(int tid)
{
	return tgkill(getpid(), tid, 0) == 0;
}

uint64_t system_clock(int clock)
{
	return (uint64_t)clock;
}

uint64_t system_set_signal_mask(uint64_t mask)
{
	return mask;
}

bool process_is_current(void)
{
	return true;
}

void arch_clear_dead_frames(void)
{
}

struct definition symbols_in_libc(const char *name)
{
	return (struct definition){ dlsym(RTLD_DEFAULT, name) };
}

uintptr_t fault_try(void (*function)(void *), void *data)
{
	function(data);
	return 0;
}

static void fail(int line, const char *condition)
{
	fprintf(stderr, "seed %lu, line %d: %s\n", seed, line, condition);
	exit(1);
}

static size_t below(struct worker *self, size_t limit)
{
	return (random_next(&self->random) >> 16) % limit;
}

static size_t random_size(struct worker *self)
{
	size_t order = below(self, below(self, 8) ? 9 : below(self, 16) ? 17 : 22);

	return below(self, 4) ? below(self, 2UL << order) : (1UL << order) + below(self, 3) - 1;
}

/* All of a small block is looked at, and the ends and a few places in between of a large one. */
static size_t next_place(size_t at, size_t size)
{
	return at < 64 || at + 64 >= size ? at + 1 : smaller(at + STAMP_SPACING, size - 64);
}

static void stamp(const struct model *model)
{
	for (size_t at = 0; at < model->size; at = next_place(at, model->size))
		model->block[at] = (unsigned char)(model->site | 1);
}

static void check_new(const struct model *model, size_t clean_from)
{
	uintptr_t address = (uintptr_t)model->block, last = address + larger(model->size, 1) - 1;
	struct block found;

	for (size_t at = 0; at < model->size; at = next_place(at, model->size))
		CHECK(at < clean_from || model->block[at] == 0);
	lock_acquire();
	CHECK(builtin_find_around(slab_around(last), last, &found) && found.address == address);
	lock_release();
	CHECK(found.size == model->size && found.site == model->site);
	stamp(model);
}

static void allocate(struct worker *self, struct model *model, size_t size)
{
	struct request request = { FUNCTION_MALLOC, size, below(self, 10) ? 0 : 1UL << below(self, 15) };
	bool has_redzones = !below(self, 5);

	*model = (struct model){ NULL, size, (context_id)(1 + below(self, SITE_LIMIT - 1)) };
	if (!request.alignment && !has_redzones && size <= BUILTIN_QUICK_SIZE)
		model->block = builtin_allocate_quickly(&self->heap, size, model->site, BLOCK_MALLOC);
	if (!model->block)
		model->block = builtin_allocate(&self->heap, &request, model->site, has_redzones);
	CHECK(model->block && (uintptr_t)model->block % larger(request.alignment, 16) == 0);
	check_new(model, 0);
}

static void check_stamps(const struct model *model)
{
	for (size_t at = 0; at < model->size; at = next_place(at, model->size))
		CHECK(model->block[at] == (unsigned char)(model->site | 1));
}

static struct place_in_slab take(const struct model *model)
{
	struct place_in_slab slot = builtin_slot_at((uintptr_t)model->block);
	struct block block = { 0 };

	CHECK(slot.slab && builtin_take(slot, BLOCK_MALLOC, &block) && !builtin_take(slot, BLOCK_MALLOC, &block));
	CHECK(block.size == model->size && block.site == model->site);
	CHECK(!slot.slab->has_redzones || !redzone_check_canaries(slot.slab, slot.index));
	return slot;
}

static void release(struct worker *self, struct model *model)
{
	struct block block;

	check_stamps(model);
	if (!builtin_release_quickly(&self->heap, (uintptr_t)model->block, BLOCK_MALLOC, &block))
		builtin_release(&self->heap, take(model), model->site);
	else if (CHECK(block.size == model->size && block.site == model->site), builtin_must_age(&self->heap))
		builtin_age(&self->heap);
	model->block = NULL;
}

static void resize(struct worker *self, struct model *model)
{
	size_t size = below(self, 2) ? random_size(self) + 1 : model->size + 1 + below(self, model->size / 4 + 16);
	size_t old_size = model->size;

	check_stamps(model);
	struct place_in_slab slot = take(model);
	unsigned char *block = builtin_resize(slot, &(struct request){ FUNCTION_REALLOC, size }, model->site);

	if (!block) {
		builtin_release(&self->heap, slot, model->site);
		return allocate(self, model, size);
	}
	model->block = block;
	if (size >= old_size)
		check_stamps(model);
	model->size = size;
	check_new(model, old_size);
}

static void swap_with_others(struct worker *self, struct model *model)
{
	struct model *given = malloc(sizeof *given);

	CHECK(given);
	*given = *model;
	struct model *got = atomic_exchange(&shared[below(self, SHARED_BLOCKS)], given);

	*model = got ? *got : (struct model){ 0 };
	free(got);
}

static void begin(struct worker *self)
{
	lock_acquire();
	builtin_start_thread(&self->heap, false);
	builtin_set_tid(&self->heap, gettid());
	lock_release();
	self->random = seed * COUNT_OF(workers) + (uint64_t)(self - workers);
}

static void *work(void *data)
{
	struct worker *self = data;

	begin(self);
	if (self - workers >= THREADS)
		memcpy(self->own, self[-THREADS].own, sizeof self->own);
	for (int step = 0; step < STEPS; step++) {
		struct model *model = &self->own[below(self, OWN_BLOCKS)];
		size_t action = below(self, 8);

		if (!model->block)
			allocate(self, model, random_size(self));
		else if (action < 2)
			swap_with_others(self, model);
		else if (action < 3)
			resize(self, model);
		else
			release(self, model);
		if (!below(self, 5000))
			builtin_trim(&self->heap);
	}
	/* ThreadSanitizer knows that a thread has ended only once it is joined, so none ends while another works. */
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void report_damage(const struct block_history *block, uintptr_t overwritten)
{
	CHECK(!block && !overwritten);
}

static void free_the_rest(struct worker *self)
{
	begin(self);
	for (struct worker *last = self - THREADS; last < self; last++)
		for (struct model *model = last->own; model < last->own + OWN_BLOCKS; model++)
			if (model->block)
				release(self, model);
	for (size_t i = 0; i < SHARED_BLOCKS; i++) {
		if (shared[i])
			release(self, shared[i]);
		free(shared[i]);
	}
	redzone_check_all(1, report_damage);
	builtin_trim(&self->heap);
	struct builtin_figures figures = builtin_figures();

	CHECK(figures.in_use == 0 && figures.huge_blocks == 0 && figures.dirty == 0);
	/* A thread that lingers in the kernel after it is joined still has its slabs. */
	for (struct worker *other = workers; other < self; other++)
		while (system_thread_exists(other->heap.tid))
			sched_yield();
	builtin_trim(&self->heap);
	CHECK(builtin_figures().active == 0);
}

int main(int argc, char **argv)
{
	seed = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	system_page_size = (size_t)getpagesize();
	/* Odd seeds have the shortest quarantine. */
	builtin_start(seed % 2);
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (size_t wave = 0; wave < WAVES; wave++) {
		pthread_t threads[THREADS];

		for (size_t i = 0; i < THREADS; i++)
			CHECK(pthread_create(&threads[i], NULL, work, &workers[wave * THREADS + i]) == 0);
		for (size_t i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	free_the_rest(&workers[WAVES * THREADS]);
	return 0;
}
