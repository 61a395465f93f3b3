// what: Old pointers in a large recycled block keep nothing alive, however much was allocated before.
// build: -O0 -fno-builtin
// expect: definite=100/4000
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct batch {
	char name[32];
	void *items[8188];
};
char *buffer;

static void forget_items(void)
{
	struct batch *batch = malloc(sizeof *batch);
	for (int i = 0; i < 100; i++)
		batch->items[i] = malloc(40);
	free(batch);
}

int main(void)
{
	puts("ok");
	for (int i = 0; i < 2000; i++)
		free(malloc(65536));
	forget_items();
	buffer = malloc(65536);
	strcpy(buffer, "done");
}
