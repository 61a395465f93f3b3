/* Allocates from 2^LEVELS different stacks, and keeps every block: a context tree with twice as many nodes. */
#include <stdlib.h>

#define KEEP __attribute__((noipa))

enum { LEVELS = 16 };

static void *volatile blocks[1 << LEVELS];

static void left(int level, int path);
static void right(int level, int path);

#define DEFINE_BRANCH(name, size)                        \
	KEEP static void name(int level, int path)       \
	{                                                \
		if (level == LEVELS) {                   \
			blocks[path] = malloc(size);     \
			return;                          \
		}                                        \
		left(level + 1, 2 * path);               \
		right(level + 1, 2 * path + 1);          \
		__asm__ volatile(""); /* no tail call */ \
	}

DEFINE_BRANCH(left, 16)
DEFINE_BRANCH(right, 48)

int main(void)
{
	left(0, 0);
	return 0;
}
