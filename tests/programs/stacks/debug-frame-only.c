// what: A program and a library without unwind tables or frame pointers are followed by their debug information.
// build: -fno-asynchronous-unwind-tables -fno-unwind-tables -ffunction-sections -Wl,--gc-sections
// lib: -fno-asynchronous-unwind-tables -fno-unwind-tables
// expect: definite=1/100
// stack: inner < in_library < on_signal < outer < main
// skip: verify: libunwind, as Debian builds it, does not read .debug_frame
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LIB
int in_library(void (*callback)(void))
{
	volatile char padding[300] = { 0 };

	callback();
	return padding[0];
}
#else
static int (*in_library)(void (*callback)(void));
static volatile int calls;

/* The linker drops it, and leaves its entry with an address of 0, where it would cover the code that stays. */
void dropped(void)
{
	__asm__(".fill 16384, 1, 0");
}

__attribute__((noipa)) static void inner(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

static void on_signal(int signal)
{
	calls += in_library(inner) + signal;
}

__attribute__((noipa)) static void outer(void)
{
	raise(SIGUSR1);
	calls++;
}

int main(void)
{
	in_library = dlsym(dlopen("./libcase.so", RTLD_NOW), "in_library");
	signal(SIGUSR1, on_signal);
	outer();
	puts("ok");
	return 0;
}
#endif
