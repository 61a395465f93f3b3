// what: A coroutine's leftovers are dead below an unused buffer, after setcontext, with many arguments, and on a stack that is made anew.
// build: -Wl,-z,now
// expect: definite=4/160
#include "trust.h"

static ucontext_t outer, inner;
static char stacks[4][32768];

__attribute__((noipa)) static void drop_below_buffer(void)
{
	volatile char path[4096];

	path[4095] = 0;
	drop();
	path[4094] = 0;
}

static void yields(void)
{
	drop_below_buffer();
	swapcontext(&inner, &outer);
}

static void jumps(void)
{
	drop();
	setcontext(&outer);
}

static void returns(int a, int b, int c, int d, int e, int f, int g, int h)
{
	assert(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8);
	drop();
}

int main(void)
{
	void (*functions[])(void) = { yields, jumps, (void (*)(void))returns, jumps };

	for (int i = 0; i < 4; i++) {
		prepare(&inner, &outer, stacks[i], sizeof stacks[i]);
		makecontext(&inner, functions[i], 8, 1, 2, 3, 4, 5, 6, 7, 8);
		swapcontext(&outer, &inner);
	}
	prepare(&inner, NULL, stacks[3], sizeof stacks[3]);
	makecontext(&inner, abort, 0);
	puts("ok");
}
