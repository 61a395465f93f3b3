// what: The block that is the current alternate signal stack is in use, and sigaltstack can still return its address (Valgrind and LeakSanitizer also report it).
// expect: exit=0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void install(void)
{
	stack_t stack = { .ss_sp = malloc(65536), .ss_size = 65536 };
	sigaltstack(&stack, NULL);
}

int main(void)
{
	install();
	puts("ok");
}
