// what: A thread blocks every signal by the bare system call, and still stops for the check.
// expect: reachable>=50000
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t blocked;

static void *hold(void *unused)
{
	unsigned long all = -1UL;
	void *volatile block = malloc(50000);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
	pthread_barrier_wait(&blocked);
	pause();
	free(block);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_barrier_init(&blocked, NULL, 2);
	pthread_create(&thread, NULL, hold, NULL);
	pthread_barrier_wait(&blocked);
	puts("ok");
	return 0;
}
