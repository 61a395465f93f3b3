// what: A pointer in the part that realloc cut off keeps nothing alive, even when the block grows back.
// expect: definite=1/100
#include <stdio.h>
#include <stdlib.h>

static void *volatile *volatile kept;

__attribute__((noipa)) static void lose(void)
{
	kept = malloc(24);
	kept[2] = malloc(100);
	kept = realloc((void *)kept, 16);
	kept = realloc((void *)kept, 24);
}

int main(void)
{
	lose();
	puts("ok");
	return 0;
}
