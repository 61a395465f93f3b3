// what: However deep a coroutine in a local array is at exit, the frames that started it keep their blocks.
// expect: exit=0
#include "trust.h"

static ucontext_t outer, inner;

__attribute__((noipa)) static int descend(int depth)
{
	volatile int here = depth;

	if (!depth)
		exit(0);
	return descend(depth - 1) + here;
}

__attribute__((noipa)) static void schedule(void)
{
	void *volatile kept = malloc(55);

	swapcontext(&outer, &inner);
	free(kept);
}

int main(void)
{
	char stack[131072];

	puts("ok");
	prepare(&inner, NULL, stack, sizeof stack);
	makecontext(&inner, (void (*)(void))descend, 1, 1000);
	schedule();
}
