/* A cache of buffers from 1 KiB to 1 MiB that are filled, grown and replaced, as in an image or network server. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1000, REQUESTS = 60000 };

static struct tile {
	unsigned char *pixels;
	size_t size;
} cache[SLOTS];

static uint32_t draw(uint32_t limit)
{
	static uint32_t seed = 1;

	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % limit;
}

static void replace(struct tile *tile, int request)
{
	size_t size = 1024 + draw(1024U << draw(11));

	if (request % 4 == 0) {
		tile->pixels = reallocarray(tile->pixels, size, 1);
	} else {
		free(tile->pixels);
		tile->pixels = request % 4 == 1 ? calloc(size, 1) : malloc(size);
	}
	if (!tile->pixels)
		abort();
	tile->size = size;
	memset(tile->pixels, request, size);
}

int main(void)
{
	uint64_t total = 0;

	for (int request = 0; request < REQUESTS; request++) {
		struct tile *tile = &cache[draw(SLOTS)];

		for (size_t at = 0; at < tile->size; at += 512)
			total += tile->pixels[at];
		replace(tile, request);
	}
	printf("%lu\n", total);
	return 0;
}
