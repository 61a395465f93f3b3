// what: While a coroutine runs, the dead part of the thread's own stack keeps nothing alive.
// build: -Wl,-z,now
// expect: definite=1/40
#include "trust.h"

static ucontext_t outer, inner;
static char stack[65536];

static void coroutine(void)
{
	exit(0);
}

int main(void)
{
	void *volatile kept = malloc(13);

	puts("ok");
	prepare(&inner, NULL, stack, sizeof stack);
	makecontext(&inner, coroutine, 0);
	drop();
	swapcontext(&outer, &inner);
}
