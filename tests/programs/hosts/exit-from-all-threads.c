// what: Several threads call _exit at once, and there is one complete report.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

static pthread_barrier_t barrier;

static void *leave(void *unused)
{
	churn(200);
	pthread_barrier_wait(&barrier);
	_exit(0);
}

int main(void)
{
	lose_block();
	puts("ok");
	fflush(stdout);
	pthread_barrier_init(&barrier, NULL, 5);
	for (int i = 0; i < 4; i++)
		start_thread(leave);
	leave(NULL);
}
