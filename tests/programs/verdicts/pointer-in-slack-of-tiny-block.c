// what: A pointer in the last word that malloc_usable_size promises keeps its block, also in the smallest of blocks.
// build: -fno-builtin
// expect: reachable>=100
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

static void **volatile holder;

__attribute__((noipa)) static void keep_block(void)
{
	holder = malloc(sizeof *holder);
	holder[malloc_usable_size(holder) / sizeof *holder - 1] = malloc(100);
}

int main(void)
{
	keep_block();
	puts("ok");
	return 0;
}
