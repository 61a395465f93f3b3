/* Makes the call WAIT, in a line that the test gives, and prints its result. SIGUSR1 has a handler. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#ifndef WAIT
#define WAIT pause()
#endif

static void on_signal(int signal)
{
	(void)signal;
}

int main(void)
{
	struct epoll_event event = { EPOLLIN };
	struct timespec long_time = { 1000 };
	int poller = epoll_create1(0), pair[2];
	sigset_t none;
	sem_t never;
	char byte;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigemptyset(&none);
	sem_init(&never, 0, 0);
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1000 }, sizeof(struct timeval));
	printf("%d\n", getpid());
	fflush(stdout);
	long result = WAIT;

	printf("%ld %s\n", result, strerrorname_np(errno));
}
