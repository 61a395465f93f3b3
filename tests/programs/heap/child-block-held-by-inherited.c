// what: In a forked child, blocks that only inherited ones point to are reachable, also once it has forked itself.
// build: -fno-builtin
// expect: definite=1/100
// skip: preload: the status is the child's
#include "../hosts/host.h"

#include <stdbool.h>

enum { HOLDERS = 50000, LARGE = 1 << 20 };

static void **holders[HOLDERS], **large;

__attribute__((noipa)) static void hang_blocks(void)
{
	*holders[HOLDERS / 2] = malloc(40);
	large[LARGE / 2] = malloc(50);
}

static void in_child(bool shares_again, bool loses)
{
	int ends[2];
	char byte;

	hang_blocks();
	if (loses)
		lose_block();
	/* The grandchild outlives the child, whose changed pages are then not its alone. */
	assert(pipe(ends) == 0);
	if (shares_again && fork() == 0) {
		close(ends[1]);
		_exit((int)read(ends[0], &byte, 1));
	}
	exit(0);
}

int main(void)
{
	for (int i = 0; i < HOLDERS; i++)
		holders[i] = calloc(1, 32);
	large = calloc(LARGE, sizeof *large);
	for (int way = 0; way < 3; way++) {
		pid_t child = fork();

		if (child == 0)
			in_child(way == 1, way == 2);
		assert(waitpid(child, NULL, 0) == child);
	}
	puts("ok");
}
