/*
 * Waits in many ways at once, a thread for each, and says how each call ended and after how many milliseconds. The
 * argument is the timeout in seconds. The transfers have none, and end when standard input does.
 */
#define _GNU_SOURCE 1

#include <errno.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

enum { BULK = 4 << 20, TRANSFERS = 4 };

#define TIME (&(struct timespec){ seconds })
#define EVENT (&(struct epoll_event){ 0 })
#define HALVES ((struct iovec[]){ { bulk, BULK / 2 }, { bulk, BULK / 2 } })

/* clang-format off */
#define WAITS(X) \
	X(poll, poll(NULL, 0, seconds * 1000)) \
	X(ppoll, ppoll(NULL, 0, TIME, NULL)) \
	X(epoll_wait, epoll_wait(epoll_create(1), EVENT, 1, seconds * 1000)) \
	X(epoll_pwait, epoll_pwait(epoll_create(1), EVENT, 1, seconds * 1000, &none)) \
	X(select, select(0, NULL, NULL, NULL, &(struct timeval){ seconds })) \
	X(pselect, pselect(0, NULL, NULL, NULL, TIME, NULL)) \
	X(sleep, sleep((unsigned)seconds)) \
	X(usleep, usleep((unsigned)seconds * 1000000)) \
	X(nanosleep, nanosleep(TIME, NULL)) \
	X(nanosleep_in_place, sleep_in_place()) \
	X(clock_nanosleep, clock_nanosleep(CLOCK_MONOTONIC, 0, TIME, NULL)) \
	X(clock_nanosleep_until, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, deadline(TIME), NULL)) \
	X(thrd_sleep, thrd_sleep(TIME, NULL)) \
	X(sigtimedwait, sigtimedwait(&none, NULL, TIME)) \
	X(sem_timedwait, sem_timedwait(&never, deadline(TIME))) \
	X(futex, syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT_PRIVATE, 0, TIME)) \
	X(raw_epoll_pwait, syscall(SYS_epoll_pwait, epoll_create(1), EVENT, 1, seconds * 1000, NULL, 8)) \
	X(recv, recv(silent_socket(), &(char){ 0 }, 1, 0)) \
	X(read, read(silent_socket(), &(char){ 0 }, 1)) \
	X(accept, accept(listener(), NULL, NULL)) \
	X(write, write(pairs[0][0], bulk, BULK)) \
	X(writev, writev(pairs[1][0], HALVES, 2)) \
	X(sendmsg, sendmsg(pairs[2][0], &(struct msghdr){ .msg_iov = HALVES, .msg_iovlen = 2 }, 0)) \
	X(recv_all, recv(pairs[3][0], (char[2]){ 0 }, 2, MSG_WAITALL))
/* clang-format on */

static int seconds, pairs[TRANSFERS][2];
static sigset_t none;
static sem_t never;
static char bulk[BULK];

static struct timespec *deadline(struct timespec *time)
{
	clock_gettime(CLOCK_REALTIME, time);
	time->tv_sec += seconds;
	return time;
}

static int sleep_in_place(void)
{
	struct timespec time = { seconds };

	return nanosleep(&time, &time);
}

static int with_timeout(int socket)
{
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ seconds }, sizeof(struct timeval));
	return socket;
}

static int silent_socket(void)
{
	int pair[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	return with_timeout(pair[0]);
}

static int listener(void)
{
	struct sockaddr_in loopback = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int descriptor = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(descriptor, (struct sockaddr *)&loopback, sizeof loopback) != 0 || listen(descriptor, 1) != 0)
		abort();
	return with_timeout(descriptor);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#define DEFINE(name, call)                                                      \
	static void *in_##name(void *unused)                                    \
	{                                                                       \
		long start = now(), result = (errno = 0, call);                 \
		int error = errno;                                              \
                                                                                \
		printf("%s %ld %d %ld\n", #name, result, error, now() - start); \
		return unused;                                                  \
	}
WAITS(DEFINE)

int main(int count, char **arguments)
{
#define AS_ITEM(name, call) in_##name,
	static void *(*const waits[])(void *) = { WAITS(AS_ITEM) };
	static char received[BULK];
	pthread_t threads[sizeof waits / sizeof *waits];

	seconds = (int)strtol(arguments[1], NULL, 10);
	setvbuf(stdout, NULL, _IOLBF, 0);
	sem_init(&never, 0, 0);
	for (int i = 0; i < TRANSFERS; i++)
		socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]);
	send(pairs[3][1], "1", 1, 0);
	getchar();
	printf("%d\n", getpid());
	for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
		pthread_create(&threads[i], NULL, waits[i], NULL);
	while (getchar() != EOF)
		;
	send(pairs[3][1], "2", 1, 0);
	for (int i = 0; i < 3; i++)
		recv(with_timeout(pairs[i][1]), received, BULK, MSG_WAITALL);
	for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
