// what: The stack of a coroutine that has returned keeps nothing alive, though it is a global.
// build: -Wl,-z,now
// expect: definite=1/40
#include "trust.h"

static ucontext_t outer, inner;
static char stack[65536];

static void coroutine(int first, int second, int third)
{
	assert(first == 1 && second == 2 && third == 3);
	drop();
}

int main(void)
{
	prepare(&inner, &outer, stack, sizeof stack);
	makecontext(&inner, (void (*)(void))coroutine, 3, 1, 2, 3);
	swapcontext(&outer, &inner);
	puts("ok");
}
