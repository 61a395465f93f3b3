/* What the tests of every framework do wrong. Each loses blocks of its own size, and OUTSIDE is lost in no test. */
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { IN_BODY = 1001, IN_SETUP, IN_TEARDOWN, ON_WORKER, OUTSIDE };

static void *volatile sink;

static __attribute__((noinline)) void lose(size_t size)
{
	sink = malloc(size);
	sink = NULL;
}

static inline void be_tidy(void)
{
	sink = malloc(IN_BODY);
	free(sink);
	sink = NULL;
}

static inline void *work(void *unused)
{
	lose(ON_WORKER);
	return unused;
}

static inline void lose_on_worker(void)
{
	pthread_t worker;

	pthread_create(&worker, NULL, work, NULL);
	pthread_join(worker, NULL);
}

/* Does what MISHAP names, if anything. */
static inline void have_mishap(void)
{
	const char *mishap = getenv("MISHAP");

	if (mishap && strcmp(mishap, "crash") == 0)
		abort();
	if (mishap && strcmp(mishap, "misuse") == 0) {
		sink = malloc(1);
		free(sink);
		free(sink);
		open("/dev/null", O_RDONLY);
	}
}
