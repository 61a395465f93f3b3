/*
 * Does what its arguments say, with a pause after each step. For each pause it prints the monotonic times between which
 * it did nothing, and the bytes that it held.
 *
 *   take COUNT SIZE   allocates blocks       drop          frees them all
 *   drip COUNT        1,000 bytes a step     thread STEP   that step on a thread, which then waits for ever
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *taken[200000], *dripped[1000];
static size_t taken_count, taken_bytes, dripped_count;
static char **next;
static sem_t done;

static unsigned long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* It writes without stdio's buffer, which would be a block too. */
static void rest(void)
{
	unsigned long long start = now();
	char line[80];

	usleep(20000);
	write(1, line,
	      snprintf(line, sizeof line, "%llu %llu %zu\n", start, now(), taken_bytes + 1000 * dripped_count));
}

__attribute__((noipa)) static void take(size_t count, size_t size)
{
	for (taken_bytes += count * size; count; count--)
		taken[taken_count++] = malloc(size);
}

__attribute__((noipa)) static void drip(void)
{
	dripped[dripped_count++] = malloc(1000);
}

static void step(void)
{
	const char *name = *next++;

	if (strcmp(name, "take") == 0) {
		take(strtol(next[0], NULL, 10), strtol(next[1], NULL, 10));
		next += 2;
	} else if (strcmp(name, "drop") == 0) {
		for (taken_bytes = 0; taken_count;)
			free(taken[--taken_count]);
	} else {
		for (long left = strtol(*next++, NULL, 10); drip(), --left;)
			rest();
	}
}

static void *work(void *unused)
{
	step();
	sem_post(&done);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&done, 0, 0);
	for (next = argv + 1; *next; rest()) {
		if (strcmp(*next, "thread") == 0) {
			next++;
			pthread_create(&thread, NULL, work, NULL);
			sem_wait(&done);
		} else {
			step();
		}
	}
	return 0;
}
