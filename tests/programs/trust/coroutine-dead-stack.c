// what: On a mapped coroutine stack from which exit is called, what lies below the stack pointer keeps nothing alive.
// expect: definite=1/40
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

static ucontext_t outer, inner;
static void *volatile sink;

__attribute__((noinline)) static void drop(void)
{
	sink = malloc(40);
	sink = NULL;
}

static void coroutine(void)
{
	void *volatile kept = malloc(11);
	drop();
	exit(0);
}

int main(void)
{
	void *volatile kept = malloc(13);
	puts("ok");
	getcontext(&inner);
	inner.uc_stack.ss_size = 65536;
	inner.uc_stack.ss_sp = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
}
