/* Brings its own malloc, which no preloaded library can replace. */
#include <stdio.h>
#include <string.h>

enum { HEADER = 16 };

static _Alignas(HEADER) char arena[1 << 24];
static size_t used;

void *malloc(size_t size)
{
	char *block = arena + used + HEADER;

	memcpy(block - HEADER, &size, sizeof size);
	used += HEADER + (size + HEADER - 1) / HEADER * HEADER;
	return block;
}

void free(void *block)
{
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *block, size_t size)
{
	size_t before = block ? *(size_t *)((char *)block - HEADER) : 0;

	return before ? memcpy(malloc(size), block, before < size ? before : size) : malloc(size);
}

int main(void)
{
	puts("ok");
	return 0;
}
