/* Answers one line with its pid, as server.c does, and then waits in the call WAIT. It says so if that returns. */
#define _GNU_SOURCE 1

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#ifndef WAIT
#define WAIT pause()
#define THREADS 0
#endif

sigset_t none;
sem_t never;
struct epoll_event event;

static void *wait_for_ever(void *unused)
{
	WAIT;
	puts("the wait has ended");
	return unused;
}

int main(void)
{
	pthread_t thread;

	setvbuf(stdout, NULL, _IONBF, 0);
	sem_init(&never, 0, 0);
	if (THREADS)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	getchar();
	printf("%d\n", getpid());
	wait_for_ever(NULL);
	return 0;
}
