// what: A pointer just past a block of any size does not keep its neighbour alive.
// build: -fno-builtin
// expect: definite=14/262128
#include "../hosts/host.h"

enum { SIZES = 14 };

static char *volatile starts[SIZES], *volatile ends[SIZES];

__attribute__((noipa)) static void keep_one_and_lose_one(int i)
{
	size_t size = 16UL << i;
	void *volatile lost;

	ends[i] = (starts[i] = malloc(size)) + size;
	lost = malloc(size);
	lost = NULL;
}

int main(void)
{
	for (int i = 0; i < SIZES; i++)
		keep_one_and_lose_one(i);
	puts("ok");
}
