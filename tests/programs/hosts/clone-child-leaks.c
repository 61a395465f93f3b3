// what: Children made by clone and by the bare system call, beside a second thread, answer for their own blocks.
// expect: definite=2/300 exit=23
// skip: jemalloc: it leaves a copy of the pointer on the child's stack, which is a global
// skip: preload: the parent ignores its children's statuses
// skip: valgrind: the parent ignores its children's statuses
// skip: lsan: the parent ignores its children's statuses
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char stack[256 << 10] __attribute__((aligned(16)));
static void *volatile sink;

static void *idle(void *unused)
{
	pause();
	return unused;
}

static int lose(void *size)
{
	sink = malloc((size_t)size);
	sink = NULL;
	return 0;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, idle, NULL);
	waitpid(clone(lose, stack + sizeof stack, SIGCHLD, (void *)100), NULL, 0);
	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
		exit(lose((void *)200));
	wait(NULL);
	puts("ok");
	return 0;
}
