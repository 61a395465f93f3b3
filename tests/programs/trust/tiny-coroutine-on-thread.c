// what: A thread that waits on a coroutine's 2 KiB stack is stopped for the check without harm.
// build: -Wl,-z,now
// expect: definite=1/100
#include "trust.h"

#include <sys/mman.h>

static ucontext_t outer, inner;
static volatile int is_waiting;

static void coroutine(void)
{
	void *volatile kept = malloc(9);

	for (;; pause())
		is_waiting = 1;
}

static void *work(void *unused)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages, page, PROT_NONE);
	prepare(&inner, NULL, pages + page, 2048);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	return NULL;
}

int main(void)
{
	start_thread(work);
	while (!is_waiting)
		sched_yield();
	lose_block();
	puts("ok");
}
