#include "unit.h"

#include "tool/symbols/names.h"
#include "tool/symbols/ranges.h"

static const struct {
	const char *symbol, *function, *portable;
} symbols[] = {
	{ "strdup@@GLIBC_2.2.5", "strdup", "strdup" },
	{ "parse.constprop.0.isra.0", "parse", "parse" },
	{ "parse.cold", "parse", "parse" },
	{ "_RAND_bytes", "_RAND_bytes", "_RAND_bytes" },
	{ "_ZN5store4PoolIiE4growEi.part.0", "store::Pool<int>::grow(int)", "store::Pool::grow" },
	{ "_Z4makeIiEPT_v", "int* make<int>()", "make" },
	{ "_ZN12_GLOBAL__N_14fillEv", "(anonymous namespace)::fill()", "fill" },
	{ "_Z5labelB5cxx11v", "label[abi:cxx11]()", "label" },
	{ "_ZN3LoglsEi", "Log::operator<<(int)", "Log::operator<<" },
	{ "_ZN3LogixEi", "Log::operator[](int)", "Log::operator[]" },
	{ "_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()() const", "{lambda}" },
	{ "_ZZ4mainENK3$_0clEv", "main::$_0::operator()() const", "{lambda}" },
	{ "_ZN5leaky4lose17h0123456789abcdefE.llvm.42", "leaky::lose", "leaky::lose" },
	{ "_RNvCs1234_5leaky4lose", "leaky::lose", "leaky::lose" },
};

START_TEST(symbols_become_names)
{
	struct symbols *store = symbols_new(NULL);
	struct frame frame = { 0 };

	names_describe(store, symbols[_i].symbol, &frame);

	g_autofree char *portable = names_portable(frame.name);

	ck_assert_str_eq(frame.function, symbols[_i].function);
	ck_assert_str_eq(portable, symbols[_i].portable);
	symbols_free(store);
}
END_TEST

START_TEST(system_directories)
{
	ck_assert(symbols_is_system_path("/usr/bin/sed") && symbols_is_system_path("/lib64/ld-linux-x86-64.so.2"));
	ck_assert(!symbols_is_system_path("/usr/local/bin/app") && !symbols_is_system_path("/library/app"));
}
END_TEST

START_TEST(ranges_nest_and_leave_gaps)
{
	g_autoptr(GArray) ranges = ranges_new();
	char outer[] = "outer", inner[] = "inner";

	ranges_add(ranges, 20, 30, inner);
	ranges_add(ranges, 10, 100, outer);
	ranges_sort(ranges);
	ck_assert_ptr_null(ranges_find(ranges, 9));
	ck_assert_ptr_eq(ranges_find(ranges, 29), inner);
	ck_assert_ptr_eq(ranges_find(ranges, 30), outer);
	ck_assert_ptr_null(ranges_find(ranges, 100));
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("names");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, symbols_become_names, 0, COUNT_OF(symbols));
	tcase_add_test(tests, system_directories);
	tcase_add_test(tests, ranges_nest_and_leave_gaps);
	suite_add_tcase(suite, tests);
	return suite;
}
