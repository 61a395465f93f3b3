// what: Objects pass both ways between a program and a library that hides its own copy of libstdc++.
// skip: valgrind: it reports mismatches
// lib: -static-libstdc++ -Wl,--exclude-libs,ALL
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#ifdef LIB
extern "C" int *make()
{
	return new int(1);
}
extern "C" void destroy(int *number)
{
	delete number;
}
#else
int main()
{
	void *library = dlopen("./libcase.so", RTLD_NOW);
	reinterpret_cast<void (*)(int *)>(dlsym(library, "destroy"))(new int(2));
	int *made = reinterpret_cast<int *(*)()>(dlsym(library, "make"))();
	delete made;
	puts("ok");
}
#endif
