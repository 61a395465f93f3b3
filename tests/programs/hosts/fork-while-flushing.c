// what: fork waits for the list of streams, whose holder allocates at a new place.
// skip: jemalloc: its own fork handlers deadlock here
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t flushing;

static ssize_t write_slowly(void *cookie, const char *data, size_t size)
{
	(void)cookie;
	pthread_barrier_wait(&flushing);
	usleep(100000);
	char *volatile copy = strndup(data, size);
	free(copy);
	return (ssize_t)size;
}

static void *flush_all(void *unused)
{
	fflush(NULL);
	return unused;
}

int main(void)
{
	FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_slowly });
	pthread_t thread;
	fputs("text", stream);
	pthread_barrier_init(&flushing, NULL, 2);
	pthread_create(&thread, NULL, flush_all, NULL);
	pthread_barrier_wait(&flushing);
	if (fork() == 0)
		_exit(fclose(fopen("/dev/null", "r")));
	wait(NULL);
	pthread_join(thread, NULL);
	fclose(stream);
	puts("ok");
	return 0;
}
