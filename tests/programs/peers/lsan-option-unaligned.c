// what: A program that asks for use_unaligned=1 through __lsan_default_options keeps a block through a packed field.
// build: -rdynamic
// expect: exit=0
#include <stdio.h>
#include <stdlib.h>

const char *__lsan_default_options(void)
{
	return "use_unaligned=1";
}

static volatile struct __attribute__((packed, aligned(8))) {
	int kind;
	void *data;
} record;

__attribute__((noinline)) static void fill(void)
{
	record.data = malloc(400);
}

int main(void)
{
	fill();
	puts("ok");
}
