// what: A signal handler calls exit while free holds the allocator's lock.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 20, BLOCKS = 20000 };

static void *blocks[BLOCKS];

static void leave(int signal)
{
	exit(signal != SIGALRM);
}

static void *idle(void *unused)
{
	return unused;
}

static void free_until_interrupted(void)
{
	signal(SIGALRM, leave);
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(200);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 }, NULL);
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i * 7919 % BLOCKS]);
	for (;;)
		pause();
}

int main(void)
{
	pthread_t thread;
	/* Without a second thread, the allocator takes no locks. */
	pthread_create(&thread, NULL, idle, NULL);
	pthread_join(thread, NULL);
	for (int i = 0, status; i < CHILDREN; i++) {
		if (fork() == 0)
			free_until_interrupted();
		if (waitpid(-1, &status, 0) < 0 || status != 0)
			return 1;
	}
	puts("ok");
	return 0;
}
