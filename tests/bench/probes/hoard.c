/* hoard COUNT: ends with COUNT reachable blocks in a hash table, and prints the monotonic time at which main returns.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BUCKETS = 1 << 20 };

struct entry {
	struct entry *next;
	unsigned long key, value;
};

struct entry *table[BUCKETS];

int main(int argc, char **argv)
{
	unsigned long count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct timespec now;

	for (unsigned long key = 0; key < count; key++) {
		struct entry **bucket = &table[key * 0x9e3779b97f4a7c15 >> 44], *entry = malloc(sizeof *entry);

		if (!entry)
			abort();
		*entry = (struct entry){ *bucket, key, count };
		*bucket = entry;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
	return fflush(stdout) != 0;
}
