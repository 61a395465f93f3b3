// what: A coroutine that longjmp has resumed, and left again from further down, keeps what its deeper frames hold.
// build: -U_FORTIFY_SOURCE
// expect: exit=0
#include "trust.h"

#include <setjmp.h>

static ucontext_t outer, inner;
static jmp_buf in_main, in_coroutine;
static char stack[65536];

__attribute__((noipa)) static void hold_and_yield(void)
{
	void *volatile held[256];

	held[0] = malloc(123);
	longjmp(in_main, 1);
}

static void coroutine(void)
{
	if (!setjmp(in_coroutine))
		swapcontext(&inner, &outer);
	hold_and_yield();
	abort();
}

int main(void)
{
	prepare(&inner, NULL, stack, sizeof stack);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	if (!setjmp(in_main))
		longjmp(in_coroutine, 1);
	puts("ok");
}
