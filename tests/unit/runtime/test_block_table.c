#include "runtime/blocks/table.h"

#include <check.h>

Suite *unit_suite(void);

#define BASE 0x7f0000000000UL

static const size_t sizes[] = { 0, 1, 62, 63, 64, 4096, (1UL << 28) - 1, 1UL << 28, (1UL << 40) + 5 };

START_TEST(keeps_size_site_and_family)
{
	/* The last cell of a leaf too, whose extensions lie past the leaf's end. */
	static const uintptr_t addresses[] = { BASE, BASE + 4096 + 16, BASE + LEAF_SPAN - 16 };
	struct block block;

	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		table_insert(GRAIN_COARSE, addresses[i], sizes[_i], SITE_LIMIT - 1, BLOCK_NEW_ARRAY);
		ck_assert(!table_take(addresses[i], BLOCK_NEW, &block));
		ck_assert(!table_take(addresses[i] ^ 16, BLOCK_NEW_ARRAY, &block));
		ck_assert(!table_take(addresses[i] + 1, BLOCK_NEW_ARRAY, &block));
		ck_assert(table_take(addresses[i], BLOCK_NEW_ARRAY, &block));
		ck_assert_uint_eq(block.size, sizes[_i]);
		ck_assert_uint_eq(block.site, SITE_LIMIT - 1);
	}
}
END_TEST

START_TEST(remembers_a_freed_block)
{
	struct block block;

	table_insert(GRAIN_COARSE, BASE, 100, 77, BLOCK_MALLOC);
	ck_assert(table_take(BASE, BLOCK_MALLOC, &block));
	ck_assert(!table_take(BASE, BLOCK_MALLOC, &block));
	ck_assert(!table_find_around(BASE + 10, 256, &block));
	ck_assert(table_find(BASE, &block));
	ck_assert_int_eq(block.state, BLOCK_FREED);
	ck_assert_uint_eq(block.site, 77);
	ck_assert_uint_eq(block.size, 100);
}
END_TEST

START_TEST(a_short_block_ignores_a_stale_extension)
{
	struct block block;

	table_insert(GRAIN_COARSE, BASE, 1UL << 30, 70, BLOCK_MALLOC);
	table_insert(GRAIN_COARSE, BASE, 20, 71, BLOCK_MALLOC);
	ck_assert(table_take(BASE, BLOCK_MALLOC, &block));
	ck_assert_uint_eq(block.size, 20);
}
END_TEST

START_TEST(finds_a_block_from_inside_across_leaves)
{
	uintptr_t start = BASE + LEAF_SPAN - 48;
	struct block block;

	table_insert(GRAIN_COARSE, start, 200, 70, BLOCK_MALLOC);
	ck_assert(table_find_around(start + 199, 256, &block));
	ck_assert_uint_eq(block.address, start);
	ck_assert(!table_find_around(start + 200, 256, &block));
	ck_assert(!table_find_around(start - 1, 256, &block));
	ck_assert(!table_find_around(start + 199, 64, &block));
}
END_TEST

static void add_site(struct block *block, void *sum)
{
	*(size_t *)sum += block->site;
}

START_TEST(keeps_crowded_blocks_apart)
{
	struct block block;
	size_t sum = 0;

	for (context_id i = 0; i < 8; i++)
		table_insert(table_grain(BASE + 8UL * i, 8, 17), BASE + 8UL * i, 8, 100 + i, BLOCK_MALLOC);
	ck_assert(table_take(BASE + 24, BLOCK_MALLOC, &block));
	ck_assert_uint_eq(block.site, 103);
	table_each(add_site, &sum);
	ck_assert_uint_eq(sum, 828 - 103);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("block table");
	TCase *tests = tcase_create("cells");

	tcase_add_loop_test(tests, keeps_size_site_and_family, 0, (int)COUNT_OF(sizes));
	tcase_add_test(tests, remembers_a_freed_block);
	tcase_add_test(tests, a_short_block_ignores_a_stale_extension);
	tcase_add_test(tests, finds_a_block_from_inside_across_leaves);
	tcase_add_test(tests, keeps_crowded_blocks_apart);
	suite_add_tcase(suite, tests);
	return suite;
}
