// what: A coroutine whose 2 KiB stack is a local array leaves the memory below that alone.
// build: -Wl,-z,now
// expect: exit=0
#include "trust.h"

#include <string.h>

static ucontext_t outer, inner;

static void coroutine(void)
{
	void *volatile block = malloc(100);

	free(realloc(block, 5000));
}

int main(void)
{
	_Alignas(16) char memory[8192 + 2048];

	memset(memory, 'x', sizeof memory);
	prepare(&inner, &outer, memory + 8192, 2048);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	for (int i = 0; i < 8192; i++)
		assert(memory[i] == 'x');
	puts("ok");
}
