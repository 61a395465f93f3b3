// what: A library in a namespace of its own, with a second libc, is checked like any other.
// skip: valgrind: it misses the leak
// lib:
// expect: definite=1/100 reachable>=50000
// stack: lose < main
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LIB
void **holder;

void keep(void *block)
{
	holder = malloc(sizeof *holder);
	*holder = block;
	char *volatile copy = strdup("made inside libc");
	free(copy);
}

void lose(void)
{
	void *volatile block = malloc(100);
	block = NULL;
	(void)block;
}
#else
int main(void)
{
	for (int i = 0; i < 40; i++)
		dlclose(dlmopen(LM_ID_NEWLM, "./libcase.so", RTLD_NOW));
	void *library = dlmopen(LM_ID_NEWLM, "./libcase.so", RTLD_LAZY);
	((void (*)(void *))dlsym(library, "keep"))(malloc(50000));
	((void (*)(void))dlsym(library, "lose"))();
	puts("ok");
	return 0;
}
#endif
