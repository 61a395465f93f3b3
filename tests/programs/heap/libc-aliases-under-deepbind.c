// what: A library that binds to libc first may free the program's blocks by the __libc_ names, and the reverse.
// lib:
// build: -fno-builtin
// expect: definite=1/100
// skip: jemalloc: those names are then another allocator's
// skip: lsan: it refuses RTLD_DEEPBIND
#include "../hosts/host.h"

#include <dlfcn.h>

#ifdef LIB
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void libc_free(void *block) __asm__("__libc_free");

void *exchange(void *first, void *second)
{
	libc_free(first);
	return libc_realloc(second, 5000);
}
#else
int main(void)
{
	void *library = dlopen("./libcase.so", RTLD_NOW | RTLD_DEEPBIND);
	void *(*exchange)(void *, void *) = library ? dlsym(library, "exchange") : NULL;

	assert(exchange);
	free(exchange(malloc(10), malloc(20)));
	lose_block();
	puts("ok");
}
#endif
