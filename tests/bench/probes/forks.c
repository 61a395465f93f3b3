/* forks BLOCKS CHILDREN: forks over that many live blocks, one child at a time. Each allocates a little and exits. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_BLOCKS = 100 };

struct entry {
	struct entry *next;
	unsigned long key, value;
} * list;

static void push(unsigned long count)
{
	for (unsigned long key = 0; key < count; key++) {
		struct entry *entry = malloc(sizeof *entry);

		if (!entry)
			abort();
		*entry = (struct entry){ list, key, count };
		list = entry;
	}
}

static void pop(unsigned long count)
{
	for (struct entry *entry; count-- && (entry = list); free(entry))
		list = entry->next;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	push(strtoul(argv[1], NULL, 10));
	for (unsigned long children = strtoul(argv[2], NULL, 10); children; children--) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			push(CHILD_BLOCKS);
			pop(CHILD_BLOCKS);
			exit(0);
		}
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			return 1;
	}
	puts("ok");
	return 0;
}
