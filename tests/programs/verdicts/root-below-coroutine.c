// what: A coroutine whose stack is a local array calls exit; the frames that wait below that array are roots.
// expect: reachable>=50000
// skip: valgrind: it takes the switch for a return
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutine;

static void work(void)
{
	puts("ok");
	exit(0);
}

__attribute__((noipa)) static void schedule(void)
{
	void *volatile block = malloc(50000);
	swapcontext(&scheduler, &coroutine);
	free(block);
}

int main(void)
{
	char stack[64 << 10];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	makecontext(&coroutine, work, 0);
	schedule();
	return 1;
}
