/* A batch job in stages. Each turns the last one's records into records of other sizes, and keeps a few for the end. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STAGE_BYTES = 48 << 20, KEEP_ONE_IN = 200 };

struct record {
	struct record *next;
	size_t size;
	unsigned char data[];
};

static struct record *kept;
static uint64_t checksum;

static uint32_t draw(uint32_t limit)
{
	static uint32_t seed = 1;

	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % limit;
}

/* Makes records of between `least` and twice as many bytes. */
static struct record *produce(size_t least)
{
	struct record *first = NULL, **end = &first;

	for (size_t total = 0; total < STAGE_BYTES; end = &(*end)->next) {
		size_t size = least + draw(least);

		*end = malloc(sizeof **end + size);
		if (!*end)
			abort();
		**end = (struct record){ .size = size };
		memset((*end)->data, (int)draw(256), size);
		total += sizeof **end + size;
	}
	return first;
}

static void consume(struct record *records, int may_keep)
{
	for (struct record *record = records, *next; record; record = next) {
		next = record->next;
		for (size_t i = 0; i < record->size; i += 16)
			checksum = checksum * 31 + record->data[i];
		if (may_keep && draw(KEEP_ONE_IN) == 0) {
			record->next = kept;
			kept = record;
		} else {
			free(record);
		}
	}
}

int main(void)
{
	static const size_t sizes[] = { 16, 200, 3000, 48, 40000, 600, 24, 9000, 100, 300000, 1200, 32 };
	struct record *input = NULL;

	for (size_t stage = 0; stage < sizeof sizes / sizeof *sizes; stage++) {
		struct record *output = produce(sizes[stage]);

		consume(input, 1);
		input = output;
	}
	consume(input, 0);
	consume(kept, 0);
	printf("%llx\n", (unsigned long long)checksum);
	return 0;
}
