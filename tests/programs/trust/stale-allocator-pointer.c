// what: A pointer that glibc's arena still has to an old remainder, now inside a grown block, keeps nothing alive.
// build: -O0
// env: LEAKTRACE_ALLOCATOR=native
// expect: definite=1/1900
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void grow_and_drop(void)
{
	char *buffer = malloc(100);
	buffer = realloc(buffer, 1900);
	memset(buffer, 0, 1900);
}

int main(void)
{
	puts("ok");
	char *scratch = malloc(2000), *fence = malloc(16);
	free(scratch);
	grow_and_drop();
	free(fence);
}
