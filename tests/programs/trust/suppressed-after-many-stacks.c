// what: A suppression of an outer frame still matches after the program has been through 100,000 other stacks.
// build: -O0 -rdynamic
// expect: exit=0
#include <stdio.h>
#include <stdlib.h>

const char *__lsan_default_suppressions(void)
{
	return "leak:third_party_init\n";
}
static void *volatile sink;

static void branch(long path, int depth)
{
	if (!depth)
		free(sink = malloc(16));
	else if (path & 1) /* NOLINTNEXTLINE(bugprone-branch-clone): two call sites */
		branch(path >> 1, depth - 1);
	else
		branch(path >> 1, depth - 1);
}

static void level0(void)
{
	sink = malloc(77), sink = NULL;
}
#define LEVEL(n, inner)            \
	static void level##n(void) \
	{                          \
		level##inner();    \
	}
LEVEL(1, 0)
LEVEL(2, 1)
LEVEL(3, 2)
LEVEL(4, 3)
LEVEL(5, 4)
LEVEL(6, 5)
LEVEL(7, 6)
LEVEL(8, 7)
LEVEL(9, 8)
LEVEL(10, 9)
LEVEL(11, 10)
LEVEL(12, 11)
LEVEL(13, 12)

void third_party_init(void)
{
	level13();
}

int main(void)
{
	for (long path = 0; path < 100000; path++)
		branch(path, 40);
	third_party_init();
	puts("ok");
}
