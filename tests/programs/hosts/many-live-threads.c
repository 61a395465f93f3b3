// what: 1,000 threads are alive at exit, and each holds a block on its stack.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <semaphore.h>

enum { THREADS = 1000 };

static sem_t ready;

static void *hold(void *unused)
{
	void *volatile block = malloc(50);
	sem_post(&ready);
	for (;;)
		pause();
}

int main(void)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_setattr_default_np(&small);
	sem_init(&ready, 0, 0);
	for (int i = 0; i < THREADS; i++) {
		start_thread(hold);
		sem_wait(&ready);
	}
	lose_block();
	puts("ok");
	return 0;
}
