// what: A timer's handler that calls exit, wherever it finds malloc, realloc or free, causes no leak and no error.
// build: -fno-builtin
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
#include "../hosts/host.h"

#include <signal.h>
#include <sys/time.h>

enum { CHILDREN = 120, ITEMS = 3 };

/* In place, to another class, to and from whole pages, and ever larger, which the kernel does. */
static const struct pattern {
	size_t low, high, growth;
} patterns[] = { { 100, 101 }, { 100, 300 }, { 100, 50000 }, { 100000, 400000 }, { 300000, 300000, 300000 } };

static void **volatile table;

static void leave(int signal)
{
	exit(signal != SIGALRM);
}

__attribute__((noipa)) static void resize_until_timer(struct pattern pattern, long microseconds)
{
	table = malloc(pattern.low);
	for (int i = 0; i < ITEMS; i++)
		table[i] = malloc(40);
	signal(SIGALRM, leave);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
	for (size_t turn = 0;; turn++) {
		table = realloc(table, pattern.high + turn % 1000 * pattern.growth);
		table = realloc(table, pattern.low + turn % 1000 * pattern.growth);
		free(malloc(24));
	}
}

int main(void)
{
	for (long i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0)
			resize_until_timer(patterns[i % (long)(sizeof patterns / sizeof *patterns)], 500 + 10 * i);
		await_success(child);
	}
	puts("ok");
}
