// what: The stack of a suspended makecontext coroutine is a root.
// expect: reachable>=50000
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 256 << 10 };

static ucontext_t scheduler, coroutine;

static void work(void)
{
	void *volatile block = malloc(50000);
	swapcontext(&coroutine, &scheduler);
	free(block);
}

__attribute__((noipa)) static void start(void)
{
	getcontext(&coroutine);
	coroutine.uc_stack.ss_sp =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	coroutine.uc_stack.ss_size = STACK_SIZE;
	makecontext(&coroutine, work, 0);
	swapcontext(&scheduler, &coroutine);
}

int main(void)
{
	start();
	puts("ok");
	return 0;
}
