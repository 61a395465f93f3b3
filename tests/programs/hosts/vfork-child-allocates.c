// what: The vfork child of a thread that has never allocated does not get blocks that are another live thread's.
// build: -fno-builtin
// expect: definite=1/100
// stack: lose_block
// skip: valgrind: it turns vfork into fork
// skip: lsan: it is about leaktrace's thread cache
// skip: qemu: it turns vfork into fork
#include "host.h"

#include <stdint.h>

enum { BLOCKS = 5000, SIZE = 200 };

static volatile uintptr_t childs_block;

static void *spawn(void *unused)
{
	pid_t child = vfork();

	if (child == 0) {
		void *block = malloc(SIZE);

		childs_block = ~(uintptr_t)block;
		free(block);
		_exit(0);
	}
	await_success(child);
	return unused;
}

int main(void)
{
	static void *blocks[BLOCKS];
	uintptr_t freed_last = 0;

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < BLOCKS; i++)
			blocks[i] = malloc(SIZE);
		for (int i = 0; i < BLOCKS / 2; i++)
			freed_last = ~(uintptr_t)blocks[i], free(blocks[i]), blocks[i] = NULL;
		if (round == 2)
			pthread_join(start_thread(spawn), NULL);
		for (int i = BLOCKS / 2; i < BLOCKS; i++)
			free(blocks[i]), blocks[i] = NULL;
	}
	assert(childs_block && childs_block != freed_last);
	lose_block();
	puts("ok");
	return 0;
}
