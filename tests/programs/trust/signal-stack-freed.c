// what: A signal stack that was freed without telling the kernel is an ordinary block once it is used again.
// expect: exit=0
#include "trust.h"

#include <signal.h>

static void *volatile *volatile table;

int main(void)
{
	stack_t stack = { .ss_sp = malloc(65536), .ss_size = 65536 };

	sigaltstack(&stack, NULL);
	free(stack.ss_sp);
	table = calloc(1, 65536);
	table[10] = malloc(40);
	puts("ok");
}
