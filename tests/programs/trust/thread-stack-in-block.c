// what: The dead part of a stack that the program allocated for a thread keeps nothing alive.
// build: -Wl,-z,now
// expect: definite=1/40
#include "trust.h"

#include <semaphore.h>

static sem_t dropped;
static void *stack;

__attribute__((noipa)) static void drop_deep(void)
{
	volatile char room[32768];

	room[0] = 0;
	drop();
	room[1] = 0;
}

static void *work(void *unused)
{
	void *volatile kept = malloc(11);

	drop_deep();
	churn(2000);
	sem_post(&dropped);
	for (;;)
		pause();
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	sem_init(&dropped, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack = aligned_alloc(4096, 1 << 20), 1 << 20);
	assert(pthread_create(&thread, &attributes, work, NULL) == 0);
	sem_wait(&dropped);
	puts("ok");
}
