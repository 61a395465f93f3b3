// what: In a program that never calls dlsym, a library loaded with RTLD_DEEPBIND still reaches the wrappers.
// lib:
// build: -rdynamic
// expect: definite=1/100
// stack: lose_block
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef LIB

extern void *handed_over;

__attribute__((noipa)) static void lose_block(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

__attribute__((constructor)) static void start(void)
{
	void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = malloc(200);
	free(handed_over);
	handed_over = NULL;
	lose_block();
}

#else

void *handed_over;

int main(void)
{
	handed_over = malloc(300);
	assert(dlopen("./libcase.so", RTLD_NOW | RTLD_DEEPBIND) && !handed_over);
	puts("ok");
	return 0;
}

#endif
