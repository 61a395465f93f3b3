// what: A test that counts its own leaks with VALGRIND_DO_QUICK_LEAK_CHECK and VALGRIND_COUNT_LEAKS sees the 40 lost bytes, and not zero.
// env: LEAKTRACE_CLIENT_REQUESTS=1
// skip: qemu: client requests are answered only on x86-64
// expect: definite=1/40
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

static void *volatile sink;

__attribute__((noinline)) static void drop(void)
{
	sink = malloc(40);
	sink = NULL;
	free(malloc(1));
	puts("dropped");
}

int main(void)
{
	unsigned long lost, possible, reachable, suppressed;
	drop();
	VALGRIND_DO_QUICK_LEAK_CHECK;
	VALGRIND_COUNT_LEAKS(lost, possible, reachable, suppressed);
	puts(lost == 40 ? "ok" : "miscounted");
}
