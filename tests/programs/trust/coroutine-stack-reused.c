// what: Memory that was a coroutine's stack holds pointers like any other once the program puts some there.
// expect: exit=0
#include "trust.h"

static ucontext_t outer, inner;
static void *volatile arena[8192];

static void coroutine(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
	assert(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9 && j == 10);
	churn(100);
	swapcontext(&inner, &outer);
}

int main(void)
{
	prepare(&inner, NULL, (void *)arena, sizeof arena);
	makecontext(&inner, (void (*)(void))coroutine, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
	swapcontext(&outer, &inner);
	arena[8100] = malloc(123);
	puts("ok");
}
