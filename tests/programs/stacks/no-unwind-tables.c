// what: Code without unwind tables is followed by its frame pointers.
// build: -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer -O0
// expect: definite=1/100
// stack: inner < outer < main
// skip: verify on arm64: without tables, libunwind repeats the first frame
#include <stdio.h>
#include <stdlib.h>

static void inner(void)
{
	void *volatile block = malloc(100);
	(void)block;
}
static void outer(void)
{
	inner();
}
int main(void)
{
	outer();
	puts("ok");
	exit(0);
}
