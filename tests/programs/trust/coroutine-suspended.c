// what: A suspended coroutine's frames keep their blocks, and what lies below them keeps nothing.
// build: -Wl,-z,now
// expect: definite=1/40
#include "trust.h"

static ucontext_t outer, inner;
static void *stack;

static void coroutine(void)
{
	void *volatile kept = malloc(11);

	drop();
	swapcontext(&inner, &outer);
	free(kept);
}

int main(void)
{
	prepare(&inner, NULL, stack = malloc(65536), 65536);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	puts("ok");
}
