// Only a few of some 200 cases leak, and no stack says which.
#include "faults.h"

#include <gtest/gtest.h>

struct Connection : testing::Test {
	void *buffer = nullptr;
	void SetUp() override
	{
		buffer = malloc(IN_SETUP);
	}
	static void SetUpTestSuite()
	{
		lose(OUTSIDE);
	}
	static void TearDownTestSuite()
	{
		lose(OUTSIDE);
	}
};
TEST_F(Connection, Frees)
{
	free(buffer);
}
TEST_F(Connection, Forgets)
{
}
TEST_F(Connection, FreesToo)
{
	free(buffer);
}

struct Closing : testing::Test {
	void TearDown() override
	{
		lose(IN_TEARDOWN);
	}
};
TEST_F(Closing, ANameThatIsTooLongForAShortString)
{
}

struct Parse : testing::TestWithParam<int> {
};
TEST_P(Parse, Input)
{
	sink = malloc(IN_BODY);
	if (GetParam() != 37 && GetParam() != 150)
		free(sink);
	sink = nullptr;
}
INSTANTIATE_TEST_SUITE_P(All, Parse, testing::Range(0, 200));

TEST(Pool, Good)
{
	be_tidy();
}
TEST(Pool, Bad)
{
	lose_on_worker();
}
TEST(Pool, Mishap)
{
	have_mishap();
}

// It runs after GoogleTest's own objects have been destroyed.
__attribute__((destructor)) static void finish()
{
	lose(OUTSIDE);
}
