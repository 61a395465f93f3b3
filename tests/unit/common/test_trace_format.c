#include "common/trace_format.h"
#include "unit.h"

START_TEST(checksum_can_be_taken_in_pieces)
{
	const uint64_t words[] = { 1, 2, 3, 4 };
	uint64_t first = trace_checksum(0, words, sizeof *words);

	ck_assert_uint_eq(trace_checksum(first, words + 1, 3 * sizeof *words), trace_checksum(0, words, sizeof words));
}

START_TEST(checksum_sees_every_flipped_bit)
{
	uint64_t words[4] = { 0 };
	uint64_t clean = trace_checksum(0, words, sizeof words);

	for (int bit = 0; bit < 256; bit++) {
		words[bit / 64] = 1ULL << (bit % 64);
		ck_assert_uint_ne(trace_checksum(0, words, sizeof words), clean);
		words[bit / 64] = 0;
	}
}

START_TEST(checksum_sees_order_and_length)
{
	const uint64_t words[] = { 1, 2, 1 }, zeros[2] = { 0 };

	ck_assert_uint_ne(trace_checksum(0, words, 16), trace_checksum(0, words + 1, 16));
	ck_assert_uint_ne(trace_checksum(0, zeros, 8), trace_checksum(0, zeros, 16));
}

START_TEST(every_constant_has_a_name)
{
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		ck_assert_ptr_nonnull(leak_kind_names[kind]);
	for (int kind = 0; kind < ERROR_KINDS; kind++)
		ck_assert_ptr_nonnull(error_kind_names[kind]);
	for (int function = 0; function < HEAP_FUNCTIONS; function++)
		ck_assert_ptr_nonnull(heap_function_names[function]);
	ck_assert_str_eq(leak_kind_names[LEAK_REACHABLE], "reachable");
	ck_assert_str_eq(error_kind_names[ERROR_USE_AFTER_FREE], "use-after-free");
}

Suite *unit_suite(void)
{
	Suite *suite = suite_create("trace format");
	TCase *tests = tcase_create("trace format");

	tcase_add_test(tests, checksum_can_be_taken_in_pieces);
	tcase_add_test(tests, checksum_sees_every_flipped_bit);
	tcase_add_test(tests, checksum_sees_order_and_length);
	tcase_add_test(tests, every_constant_has_a_name);
	suite_add_tcase(suite, tests);
	return suite;
}
