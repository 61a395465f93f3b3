/* leaky [STATUS]: loses 100 bytes, prints "ok" and ends with STATUS. With -DCLEAN it loses nothing. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile sink;

__attribute__((noipa)) static void lose_block(void)
{
	sink = malloc(100);
#ifdef CLEAN
	free(sink);
#endif
	sink = NULL;
}

int main(int argc, char **argv)
{
	lose_block();
	puts("ok");
	return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
