/* Statistics, leak checks on request, and checkpoints. */
#include "cases.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

CASE(statistics)
{
	on_thread(lose_40);
	struct leaktrace_statistics before = leaktrace_get_statistics();

	on_thread(lose_40);
	churn(5000);
	struct leaktrace_statistics after = leaktrace_get_statistics();

	printf("%lu %lu %lu %lu %lu %lu\n", after.allocations - before.allocations, after.frees - before.frees,
	       after.bytes_allocated - before.bytes_allocated, after.bytes_freed - before.bytes_freed,
	       after.live_bytes - before.live_bytes, (unsigned long)(after.peak_bytes >= 5000));
	leaktrace_print_statistics();
}

CASE(checks)
{
	long clean = leaktrace_check();

	lose(100);
	uint64_t outer = leaktrace_checkpoint();
	long none = leaktrace_check_since(outer);

	lose(10);
	uint64_t inner = leaktrace_checkpoint();

	on_thread(lose_40);
	printf("%ld %ld %ld", clean, none, leaktrace_check_since(inner));
	printf(" %ld %ld\n", leaktrace_check_since(outer), leaktrace_check());
}

CASE(many_checkpoints)
{
	uint64_t checkpoint = 0;

	for (long i = 0; i < count; i++) {
		checkpoint = leaktrace_checkpoint();
		churn(10);
	}
	lose(10);
	printf("%ld\n", leaktrace_check_since(checkpoint));
}

CASE(child_signal)
{
	sigset_t signals;
	siginfo_t child;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (fork() == 0)
		syscall(SYS_exit_group, 7);
	waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);
	lose(10);
	leaktrace_check();
	sigpending(&signals);
	printf("%d %d\n", sigismember(&signals, SIGCHLD), wait(NULL) == child.si_pid);
}

CASE(unable_to_write)
{
	struct rlimit limit;
	int ends[2];

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = 0;
	setrlimit(RLIMIT_FSIZE, &limit);
	pipe(ends);
	dup2(ends[1], STDERR_FILENO);
	close(ends[0]);
	lose(10);
	leaktrace_print_statistics();
	printf("%ld ", leaktrace_check());
	printf("%d\n", leaktrace_describe(kept = malloc(1)));
}

static _Atomic int stage;

static void await_stage(int wanted)
{
	while (stage < wanted)
		usleep(1000);
}

static ssize_t write_late(void *cookie, const char *bytes, size_t size)
{
	await_stage(4);
	return (ssize_t)size;
}

/* The first prints under the allocator's lock, the second waits for that under leaktrace's, and the third needs it. */
static void *take_part(void *part)
{
	await_stage((int)(long)part);
	if (part == (void *)1)
		malloc_stats();
	else if (part == (void *)2 && fork() == 0)
		syscall(SYS_exit_group, 0);
	else if (part == (void *)3)
		leaktrace_handle_created("job", 1, 0);
	return NULL;
}

CASE(check_beside_fork)
{
	pthread_t threads[3];

	stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_late });
	setvbuf(stderr, NULL, _IONBF, 0);
	for (long i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, take_part, (void *)(i + 1));
	leaktrace_check(); /* a thread's first call takes the lock too */
	while (stage < 3) {
		stage++;
		usleep(50000);
	}
	long lost = leaktrace_check();

	stage++;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", lost);
}
