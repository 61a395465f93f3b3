// what: A coroutine that allocates on a 2 KiB stack runs, as it does natively.
// build: -Wl,-z,now
// expect: exit=0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

static ucontext_t outer, inner;
static void *volatile block;

static void coroutine(void)
{
	block = malloc(100);
	block = realloc(block, 5000);
	free(block);
}

int main(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages, 4096, PROT_NONE);
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = pages + 4096, .ss_size = 2048 };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	puts("ok");
}
