// what: A second free is noticed and skipped also when blocks of that size are being recycled all the time.
// build: -fno-builtin
// expect: error=double-free
// stack: release_again < main
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 10000 };

static void *blocks[BLOCKS];

__attribute__((noipa)) static void release_again(void)
{
	free(blocks[0]);
	blocks[0] = NULL;
}

int main(void)
{
	for (int round = 0; round < 6; round++) {
		for (int i = 0; i < BLOCKS; i++)
			*(int *)(blocks[i] = malloc(48)) = i;
		for (int i = 0; i < BLOCKS; i++) {
			assert(*(int *)blocks[i] == i);
			free(blocks[i]);
		}
		if (round == 4)
			release_again();
	}
	puts("ok");
	return 0;
}
