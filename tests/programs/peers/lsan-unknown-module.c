// what: The suppression leak:<unknown module> covers leaks from a library that was unloaded before exit (LeakSanitizer has it from LLVM 15 on).
// lib:
// build: -rdynamic
// expect: exit=0
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIB
static void *volatile state;
void start(void)
{
	state = malloc(72);
}
#else
const char *__lsan_default_suppressions(void)
{
	return "leak:<unknown module>\n";
}

int main(void)
{
	void *driver = dlopen("./libcase.so", RTLD_NOW);
	((void (*)(void))dlsym(driver, "start"))();
	dlclose(driver);
	puts("ok");
}
#endif
