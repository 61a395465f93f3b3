// what: Memory that an RTLD_DEEPBIND library maps is a root.
// lib:
// expect: reachable>=50000
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef LIB
void keep(void)
{
	void **memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memory[3] = malloc(50000);
}
#else
int main(void)
{
	((void (*)(void))dlsym(dlopen("./libcase.so", RTLD_NOW | RTLD_DEEPBIND), "keep"))();
	puts("ok");
	return 0;
}
#endif
