/* A service whose table of sessions only grows. It takes commands on standard input, and answers each with a line. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { BUCKETS = 64, SESSION_SIZE = 500 };

struct session {
	struct session *next;
};

struct table {
	struct session *buckets[BUCKETS];
};

static struct table *sessions;
static _Thread_local void *volatile scratch;
static pthread_barrier_t started;

KEEP static void *xmalloc(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		abort();
	return block;
}

KEEP static void table_new(void)
{
	sessions = xmalloc(sizeof *sessions);
}

KEEP static void session_new(long id)
{
	struct session *session = xmalloc(SESSION_SIZE);

	session->next = sessions->buckets[id % BUCKETS];
	sessions->buckets[id % BUCKETS] = session;
}

KEEP static void expire_all(void)
{
	for (int i = 0; i < BUCKETS; i++) {
		for (struct session *session; (session = sessions->buckets[i]);) {
			sessions->buckets[i] = session->next;
			free(session);
		}
	}
}

KEEP static void lose(long size)
{
	*(volatile char *)xmalloc((size_t)size) = 1;
}

KEEP static void map_cache(long size)
{
	void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = xmalloc((size_t)size);
}

KEEP static void *work(void *size)
{
	void *volatile request = xmalloc((size_t)size);

	scratch = xmalloc((size_t)size + 1);
	pthread_barrier_wait(&started);
	pause();
	puts("pause returned");
	return request;
}

KEEP static void *churn(void *unused)
{
	for (;;)
		free(xmalloc(64));
	return unused;
}

static void start_worker(long size)
{
	pthread_t thread;

	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, work, (void *)size);
	pthread_barrier_wait(&started);
}

static void tick(union sigval unused)
{
}

/* glibc starts a thread of its own for this. */
static int start_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick };
	timer_t timer;

	return timer_create(CLOCK_MONOTONIC, &event, &timer);
}

/* Returns the number to answer with. */
static long obey(const char *command, long number)
{
	pthread_t thread;

	if (strcmp(command, "grow") == 0)
		for (long id = 0; id < number; id++)
			session_new(id);
	else if (strcmp(command, "expire") == 0)
		expire_all();
	else if (strcmp(command, "lose") == 0)
		lose(number);
	else if (strcmp(command, "map") == 0)
		map_cache(number);
	else if (strcmp(command, "worker") == 0)
		start_worker(number);
	else if (strcmp(command, "churn") == 0)
		return pthread_create(&thread, NULL, churn, NULL);
	else if (strcmp(command, "timer") == 0)
		return start_timer();
	else if (strcmp(command, "setuid") == 0)
		return setuid((uid_t)number);
	else if (strcmp(command, "exec") == 0)
		return execl(number ? "/bin/true" : "/nonexistent", "true", NULL);
	else if (strcmp(command, "sleep") == 0)
		return puts("sleeping"), sleep((unsigned)number);
	/* The child takes the commands from now on. */
	else if (strcmp(command, "fork") == 0 && fork() != 0)
		pause();
	return getpid();
}

int main(void)
{
	static char input[BUFSIZ];
	char line[80];

	setvbuf(stdin, input, _IOFBF, sizeof input);
	setvbuf(stdout, NULL, _IONBF, 0);
	table_new();
	while (fgets(line, sizeof line, stdin)) {
		char *number = line + strcspn(line, " \n");

		*number++ = '\0';
		printf("%ld\n", obey(line, strtol(number, NULL, 10)));
	}
	return 0;
}
