// what: A program without threads loads a library that starts one. Before glibc 2.34, that loads libpthread late.
// lib:
// expect: definite=1/100
// stack: lose_block < lose
#include "host.h"

#include <dlfcn.h>

#ifdef LIB

static int ready[2];

static void *lose(void *unused)
{
	lose_block();
	return NULL;
}

static void *work(void *unused)
{
	void *volatile held = malloc(200);

	assert(pthread_join(start_thread(lose), NULL) == 0);
	assert(write(ready[1], "", 1) == 1);
	for (;;)
		pause();
}

void plugin_run(void)
{
	char byte;

	assert(pipe(ready) == 0 && pthread_setname_np(start_thread(work), "worker") == 0);
	assert(read(ready[0], &byte, 1) == 1);
}

#else

int main(void)
{
	churn(300);
	((void (*)(void))dlsym(dlopen("./libcase.so", RTLD_NOW), "plugin_run"))();
	puts("ok");
	return 0;
}

#endif
