// Each test logs that it has run. The first leaks on an error path, while the suite has a file open.
#include <cstdlib>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static int file;

class Parser : public testing::Test
{
public:
	static void SetUpTestSuite()
	{
		file = open("log", O_WRONLY | O_APPEND | O_CREAT, 0600);
	}

	static void TearDownTestSuite()
	{
		close(file);
	}
};

__attribute__((noinline)) static void parse()
{
	void *first = malloc(10);

	USE(first);
	void *second = first ? malloc(20) : nullptr;

	USE(second);
	if (!second)
		return;
	free(first);
	free(second);
}

TEST_F(Parser, First)
{
	parse();
	USE(0);
}

TEST_F(Parser, Middle)
{
	void *blocks[] = { malloc(1), malloc(2), malloc(3), malloc(4) };

	for (void *block : blocks) {
		USE(block);
		free(block);
	}
}

TEST_F(Parser, Last)
{
	dprintf(file, "last\n");
}
