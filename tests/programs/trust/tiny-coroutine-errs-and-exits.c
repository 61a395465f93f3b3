// what: On a stack of 1.5 KiB, a coroutine can allocate from new places, free a block twice, and exit.
// build: -Wl,-z,now
// skip: jemalloc: it brings libstdc++, whose destructors need more stack than that
// expect: error=double-free definite=1/100
#include "trust.h"

#include <sys/mman.h>

static ucontext_t outer, inner;

static void coroutine(void)
{
	void *volatile twice = aligned_alloc(64, 64);

	for (int i = 0; i < 1000; i++)
		churn(100 * i + 1);
	lose_block();
	free(twice);
	free(twice);
	exit(0);
}

int main(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages, page, PROT_NONE);
	prepare(&inner, NULL, pages + page, 1536);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
}
