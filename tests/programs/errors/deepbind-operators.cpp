// what: Objects pass both ways between a program and an RTLD_DEEPBIND library, which binds to libstdc++'s operators.
// lib:
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIB
extern "C" int *make()
{
	return new int(1);
}
extern "C" void destroy(int *number)
{
	delete number;
}
extern "C" int *make_many()
{
	return new int[4];
}
extern "C" void destroy_many(int *numbers)
{
	delete[] numbers;
}
#else
int main()
{
	void *library = dlopen("./libcase.so", RTLD_LAZY | RTLD_DEEPBIND);
	delete reinterpret_cast<int *(*)()>(dlsym(library, "make"))();
	reinterpret_cast<void (*)(int *)>(dlsym(library, "destroy"))(new int(2));
	delete[] reinterpret_cast<int *(*)()>(dlsym(library, "make_many"))();
	reinterpret_cast<void (*)(int *)>(dlsym(library, "destroy_many"))(new int[4]);
	puts("ok");
}
#endif
