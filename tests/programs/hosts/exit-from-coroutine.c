// what: exit is called on a small coroutine stack, while the suspended main stack holds a block.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <ucontext.h>

static ucontext_t scheduler, coroutine;

static void leave(void)
{
	exit(0);
}

int main(void)
{
	void *volatile held = malloc(5000);
	lose_block();
	puts("ok");
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = malloc(16 << 10), .ss_size = 16 << 10 };
	makecontext(&coroutine, leave, 0);
	swapcontext(&scheduler, &coroutine);
	free(held);
	return 1;
}
