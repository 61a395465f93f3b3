/* The cache' rules, over this program's own glibc heap. */
#include "runtime/blocks/native/native.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 56, CHUNK = 64, BURST = 20000, HUGE_BURST = CACHE_BUDGET / CHUNK };

Suite *unit_suite(void);

struct heap heap = { .malloc = malloc, .free = free, .calloc = calloc, .realloc = realloc, .caches_blocks = true };

static struct cache cache, other_thread;
static void *blocks[HUGE_BURST];

static void *ask(struct cache *self, enum heap_function function, size_t size)
{
	return native_serve(self, &(struct request){ function, size });
}

static void build(struct cache *self, int count)
{
	for (int i = 0; i < count; i++)
		blocks[i] = memset(ask(self, FUNCTION_MALLOC, SIZE), 0xa5, SIZE);
}

static void tear_down(struct cache *self, int count)
{
	for (int i = 0; i < count; i++) {
		if (!cache_put(self, blocks[i]))
			free(blocks[i]);
		cache_note_request(self, 0);
	}
}

static void repeat(struct cache *self, int count, int rounds)
{
	while (rounds--) {
		build(self, count);
		tear_down(self, count);
	}
}

START_TEST(a_thread_that_only_frees_keeps_nothing)
{
	for (int round = 0; round < 5; round++) {
		build(&other_thread, BURST);
		tear_down(&cache, BURST);
	}
	ck_assert_uint_eq(cache_size(&cache) + cache_size(&other_thread), 0);
}
END_TEST

START_TEST(what_comes_back_is_kept)
{
	repeat(&cache, BURST, 10);
	ck_assert_uint_ge(cache_size(&cache), (uint64_t)BURST * CHUNK - TRAFFIC_STEP);
	ck_assert_uint_le(cache_size(&cache), (uint64_t)BURST * CHUNK);
}
END_TEST

START_TEST(threads_share_one_budget)
{
	static struct cache threads[8];
	uint64_t kept = 0;

	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		repeat(&threads[i], HUGE_BURST, 1);
		ck_assert_uint_le(cache_size(&threads[i]), (CACHE_BUDGET - kept) / 2);
		kept += cache_size(&threads[i]);
	}
	ck_assert_uint_gt(cache_size(&threads[1]), CACHE_BUDGET / 8);
}
END_TEST

START_TEST(other_requests_evict_cached_blocks)
{
	repeat(&cache, BURST, 10);
	free(ask(&cache, FUNCTION_MALLOC, 2UL * BURST * CHUNK));
	ck_assert_uint_eq(cache_size(&cache), 0);
}
END_TEST

START_TEST(blocks_that_grow_together_leave_none_behind)
{
	build(&cache, BURST);
	for (size_t size = SIZE + CHUNK_STEP; size <= LARGEST_CACHED; size += CHUNK_STEP) {
		for (int i = 0; i < BURST; i++) {
			if (!cache_put(&cache, blocks[i]))
				free(blocks[i]);
			blocks[i] = ask(&cache, FUNCTION_MALLOC, size);
		}
		ck_assert_uint_le(cache_size(&cache), 2UL * TRAFFIC_STEP);
	}
}
END_TEST

START_TEST(a_far_larger_tear_down_leaves_none)
{
	repeat(&cache, BURST, 10);
	build(&other_thread, HUGE_BURST);
	tear_down(&cache, HUGE_BURST);
	ck_assert_uint_eq(cache_size(&cache), 0);
}
END_TEST

static void *malloc_unless_blocks_are_cached(size_t size)
{
	return cache_size(&cache) ? NULL : malloc(size);
}

START_TEST(a_request_does_not_fail_because_of_the_cache)
{
	repeat(&cache, BURST, 10);
	heap.malloc = malloc_unless_blocks_are_cached;
	void *block = ask(&cache, FUNCTION_MALLOC, 1000);

	ck_assert_ptr_nonnull(block);
	free(block);
}
END_TEST

START_TEST(calloc_clears_a_cached_block)
{
	static const char zeros[SIZE];

	repeat(&cache, BURST, 3);
	for (size_t size = SIZE - 15; size <= SIZE; size++) {
		uint64_t before = cache_size(&cache);

		ck_assert_mem_eq(ask(&cache, FUNCTION_CALLOC, size), zeros, size);
		ck_assert_uint_eq(cache_size(&cache), before - CHUNK);
	}
}
END_TEST

START_TEST(a_block_grows_into_a_cached_block)
{
	static const char text[24] = "all that the block held";

	repeat(&cache, BURST, 3);
	void *cached = cache.bins[CHUNK / CHUNK_STEP].first,
	     *old = memcpy(ask(&cache, FUNCTION_MALLOC, sizeof text), text, sizeof text);
	void *grown = native_grow(&cache, old, sizeof text, &(struct request){ FUNCTION_REALLOC, SIZE });

	ck_assert_ptr_eq(grown, cached);
	ck_assert_mem_eq(grown, text, sizeof text);
}
END_TEST

START_TEST(a_link_that_was_written_over_is_not_followed)
{
	repeat(&cache, BURST, 3);
	any_word *cached = (any_word *)cache.bins[CHUNK / CHUNK_STEP].first;

	cached[_i] -= 1;
	ck_assert_ptr_eq(cache_take(&cache, SIZE), cached);
	ck_assert_ptr_null(cache_take(&cache, SIZE));
	ck_assert(!heap.caches_blocks);
}
END_TEST

START_TEST(switched_off_they_go_back)
{
	repeat(&cache, BURST, 3);
	heap.caches_blocks = false;
	cache_flush(&cache);
	ck_assert_uint_eq(cache_size(&cache), 0);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("cache");
	TCase *tests = tcase_create("cache");

	tcase_set_timeout(tests, 0);
	tcase_add_test(tests, a_thread_that_only_frees_keeps_nothing);
	tcase_add_test(tests, what_comes_back_is_kept);
	tcase_add_test(tests, threads_share_one_budget);
	tcase_add_test(tests, other_requests_evict_cached_blocks);
	tcase_add_test(tests, a_far_larger_tear_down_leaves_none);
	tcase_add_test(tests, blocks_that_grow_together_leave_none_behind);
	tcase_add_test(tests, a_request_does_not_fail_because_of_the_cache);
	tcase_add_test(tests, calloc_clears_a_cached_block);
	tcase_add_test(tests, a_block_grows_into_a_cached_block);
	tcase_add_loop_test(tests, a_link_that_was_written_over_is_not_followed, 0, 2);
	tcase_add_test(tests, switched_off_they_go_back);
	suite_add_tcase(suite, tests);
	return suite;
}
