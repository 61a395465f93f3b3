// what: Thousands of frames deep, after the stack has grown and shrunk at random, the innermost frames are still right.
// expect: definite=1/100
// stack: lose_block < left < right < right < left < descend < descend
#include <stdio.h>
#include <stdlib.h>

static void *volatile sink;
static unsigned seed = 1;
static int rounds;

__attribute__((noipa)) static void lose_block(void)
{
	sink = malloc(100);
	sink = NULL;
}

static void right(const char *path);

__attribute__((noipa)) static void left(const char *path)
{
	if (*path)
		(*path == 'l' ? left : right)(path + 1);
	else
		lose_block();
	sink = NULL;
}

__attribute__((noipa)) static void right(const char *path)
{
	(*path == 'l' ? left : right)(path + 1);
	sink = &seed;
}

__attribute__((noipa)) static void descend(int depth)
{
	do {
		sink = malloc(200);
		free(sink);
		if (++rounds == 50000)
			left("rrl");
		seed = seed * 1664525 + 1013904223;
		if (depth < 3000 || (seed >> 31 && depth < 4000))
			descend(depth + 1);
	} while (rounds < 60000 && (depth == 3000 || (seed >> 30 & 1)));
	sink = NULL;
}

int main(void)
{
	descend(0);
	puts("ok");
	return 0;
}
