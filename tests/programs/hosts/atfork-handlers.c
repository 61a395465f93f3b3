// what: Fork handlers allocate under a lock that another thread holds while it allocates.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void before(void)
{
	pthread_mutex_lock(&lock);
	churn(200);
}

static void after(void)
{
	churn(300);
	pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
	for (;; sched_yield()) {
		before();
		after();
	}
}

int main(void)
{
	assert(pthread_atfork(before, after, after) == 0);
	start_thread(work);
	for (int i = 0; i < 50; i++) {
		pid_t child = fork();
		if (child == 0)
			_exit(0);
		await_success(child);
	}
	lose_block();
	puts("ok");
	return 0;
}
