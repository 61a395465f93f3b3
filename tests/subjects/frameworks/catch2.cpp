// For version 2 or 3, whichever is installed.
#include "faults.h"

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#ifdef ADDED_TEST
TEST_CASE("added")
{
	be_tidy();
}
#endif

TEST_CASE("tidy")
{
	be_tidy();
}

TEST_CASE("a <body> & its \"sections\"", "[tag]")
{
	SECTION("first")
	{
		be_tidy();
	}
	SECTION("second")
	{
		lose(IN_BODY);
	}
	sink = nullptr;
}

struct Fixture {
	Fixture()
	{
		lose(IN_SETUP);
	}
	~Fixture()
	{
		lose(IN_TEARDOWN);
	}
};
TEST_CASE_METHOD(Fixture, "fixture")
{
}

TEST_CASE("worker")
{
	lose_on_worker();
}
TEST_CASE("mishap")
{
	have_mishap();
}

__attribute__((destructor)) static void finish()
{
	lose(OUTSIDE);
}
