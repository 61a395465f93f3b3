// what: Without guard pages, a write to a freed block is found, even if the block has been used again since.
// env: LEAKTRACE_GUARD=redzone
// build: -fno-builtin
// skip: lsan: it finds no heap errors
// expect: error=use-after-free
#include "../hosts/host.h"

__attribute__((noipa)) static void spoil(void)
{
	volatile char *volatile name = malloc(32);

	free((void *)name);
	name[8] = 0; /* NOLINT(clang-analyzer-unix.Malloc) */
}

int main(void)
{
	spoil();
	for (int i = 0; i < 300000; i++)
		churn(32);
}
