/* churn THREADS COUNT: each thread makes COUNT small allocations from a few sites, and keeps a window of them alive. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { WINDOW = 1000, MOST_THREADS = 64 };

static long count;

__attribute__((noinline)) static void renew(char **slot, size_t size)
{
	free(*slot);
	*slot = malloc(size);
	if (!*slot)
		abort();
	**slot = 1;
}

static void *work(void *argument)
{
	char *window[WINDOW] = { NULL };

	for (long i = 0; i < count; i += 2) {
		renew(&window[i % WINDOW], 16 + i % 48);
		renew(&window[(i + 1) % WINDOW], 64 + i % 128);
	}
	for (int i = 0; i < WINDOW; i++)
		free(window[i]);
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	long thread_count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;

	if (thread_count < 1 || thread_count > MOST_THREADS)
		return 2;
	count = strtol(argv[2], NULL, 10);
	for (long i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL) != 0)
			return 1;
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	puts("ok");
	return 0;
}
