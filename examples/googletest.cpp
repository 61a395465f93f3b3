/*
 * A GoogleTest fixture that makes each test answer for its own leaks. One test here leaks on purpose:
 *
 *	leaktrace run build/examples/googletest
 */
#include <gtest/gtest.h>
#include <leaktrace.h>

#include <memory>

class LeakFree : public testing::Test
{
protected:
	void TearDown() override
	{
		EXPECT_EQ(start.leaks(), 0);
	}

private:
	leaktrace::checkpoint start;
	leaktrace::scope scope{ testing::UnitTest::GetInstance()->current_test_info()->name(), "test" };
};

class Connection
{
	leaktrace::object life{ "connection", this };
};

static Connection *volatile current;

TEST_F(LeakFree, ForgetsItsConnection)
{
	current = new Connection;
	current = nullptr;
}

TEST_F(LeakFree, ClosesItsConnection)
{
	auto connection = std::make_unique<Connection>();

	EXPECT_NE(connection, nullptr);
}
