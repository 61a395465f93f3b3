/* Has the error path that its argument names. Nothing goes wrong unless a call fails. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

APART void *obtain(size_t size)
{
	void *block = malloc(size);

	USE(block);
	return block;
}

APART void pair(void)
{
	void *first = obtain(10);

	if (!first)
		return;
	void *second = obtain(20);

	if (!second)
		return;
	free(first);
	free(second);
}

APART void loses_two(void)
{
	void *first = obtain(1);
	void *second = obtain(2);
	void *third = obtain(3);

	if (!third)
		return;
	free(first);
	free(second);
	free(third);
}

/* setlocale loses a block when one of its allocations fails. */
APART void sets_locale(void)
{
	setlocale(LC_ALL, "C.UTF-8");
}

APART void many_callers(void)
{
	pair();
	pair();
	pair();
	free(obtain(1));
}

APART void crashes(void)
{
	volatile char *block = obtain(8);

	*block = 1;
	free((void *)block);
}

static sigjmp_buf next_test;

static void go_on(int signal)
{
	siglongjmp(next_test, signal);
}

APART void catches_crash(void)
{
	signal(SIGSEGV, go_on);
	if (sigsetjmp(next_test, true))
		return;
	void *abandoned = obtain(5);

	crashes();
	free(abandoned);
}

APART void exits_at_crash(void)
{
	signal(SIGSEGV, _exit);
	crashes();
}

APART void aborts_at_crash(void)
{
	signal(SIGSEGV, (void (*)(int))abort);
	crashes();
}

APART void faults_on_purpose(void)
{
	static volatile char *volatile nowhere;

	signal(SIGSEGV, go_on);
	if (!sigsetjmp(next_test, true))
		*nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

APART void wakes_itself(void)
{
	int ends[2];
	char byte;

	if (pipe(ends) != 0)
		return;
	USE(write(ends[1], "", 1));
	USE(read(ends[0], &byte, 1));
	close(ends[0]);
	close(ends[1]);
}

APART void frees_twice(void)
{
	void *first = obtain(8), *second = obtain(9);

	if (!second)
		free(first);
	USE(0);
	free(first);
	free(second);
}

APART void overflows(void)
{
	char *small = obtain(16), *large = obtain(64);

	if (small)
		((volatile char *)(large ? large : small))[16] = 1;
	free(small);
	free(large);
}

APART void wait_for_ever(void)
{
	for (;;)
		pause();
}

APART void hangs(void)
{
	void *block = obtain(8);

	if (!block)
		wait_for_ever();
	free(block);
}

/* Its child, which outlives it, tells its pid. */
APART void leaves_a_daemon(void)
{
	void *block = obtain(8);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (!block && fork() == 0) {
		FILE *note = fopen("daemon.new", "w");

		setsid();
		fprintf(note, "%d", getpid());
		fclose(note);
		rename("daemon.new", "daemon");
	}
	if (!block)
		wait_for_ever();
	free(block);
}

APART void leaks_then_hangs(void)
{
	pair();
	leaves_a_daemon();
}

APART void gives_up(void)
{
	int file = dup(0);
	void *first = obtain(8), *second = obtain(9), *third = obtain(10);

	if (!first)
		exit(1);
	if (!second)
		abort();
	if (!third)
		_exit(0);
	free(first);
	free(second);
	free(third);
	if (file >= 0)
		close(file);
}

APART void vanishes(void)
{
	void *first = obtain(8), *second = obtain(9), *third = obtain(10);

	if (!first)
		raise(SIGKILL);
	if (!second)
		raise(SIGTERM);
	if (!third)
		execlp("true", "true", NULL);
	free(first);
	free(second);
	free(third);
}

APART void always_leaks(void)
{
	USE(obtain(100));
	USE(open("/dev/null", O_RDONLY));
	free(obtain(1));
	free(obtain(2));
}

APART void runs_once(void)
{
	if (access("has-run", F_OK) != 0)
		pair();
	mkfifo("has-run", 0600);
}

static void *work(void *unused)
{
	return unused;
}

APART void report(const char *function, bool has_failed, int error)
{
	int log = has_failed ? open("failed", O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;

	if (log >= 0) {
		dprintf(log, "%s %s\n", function, strerrorname_np(error));
		close(log);
	}
}

#define TRY(function, has_failed)                \
	({                                       \
		bool failed = (has_failed);      \
		report(function, failed, errno); \
		!failed;                         \
	})

APART void allocates_in_every_way(void)
{
	void *blocks[7] = { NULL }, *grown;
	int error = posix_memalign(&blocks[0], 64, 10);

	report("posix_memalign", error, error);
	TRY("calloc", !(blocks[1] = calloc(1, 10)));
	TRY("aligned_alloc", !(blocks[2] = aligned_alloc(64, 64)));
	TRY("strdup", !(blocks[3] = strdup(program_invocation_name)));
	TRY("malloc of nothing", !(blocks[4] = obtain(0)));
	if (TRY("malloc", !(blocks[5] = obtain(100))) && TRY("realloc", !(grown = realloc(blocks[5], 1000))))
		TRY("realloc to less", !(blocks[5] = realloc(grown, 10)));
	for (size_t i = 0; i < 7; i++)
		free(blocks[i]);
}

APART void uses_files(void)
{
	char byte[8];
	int file, ends[2], counter = eventfd(1, 0);
	FILE *stream;
	void *memory;

	if (TRY("open", (file = open("/dev/zero", O_RDWR)) < 0)) {
		TRY("read", read(file, byte, 1) < 0);
		TRY("write", write(file, "", 1) < 0);
		close(file);
	}
	if (TRY("fopen", !(stream = fopen("/dev/zero", "r")))) {
		TRY("fread", fread(byte, 1, 8, stream) != 8 && ferror(stream));
		fclose(stream);
	}
	if (TRY("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)) {
		TRY("send", send(ends[0], "", 1, 0) < 0);
		close(ends[0]);
		close(ends[1]);
	}
	if (TRY("mmap", (memory = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) == MAP_FAILED))
		munmap(memory, 1);
	if (counter >= 0) {
		TRY("read of an eventfd", read(counter, byte, 8) < 0);
		close(counter);
	}
}

APART void starts_things(void)
{
	pthread_t thread;
	pid_t child;
	int error = pthread_create(&thread, NULL, work, NULL);

	report("pthread_create", error, error);
	if (!error)
		pthread_join(thread, NULL);
	if (TRY("fork", (child = fork()) < 0) && !child)
		_exit(0);
	wait(NULL);
	error = posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, environ);
	report("posix_spawn", error, error);
	wait(NULL);
	TRY("dlopen", !dlopen("libm.so.6", RTLD_NOW));
}

APART void handles_everything(void)
{
	allocates_in_every_way();
	uses_files();
	starts_things();
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} ways[] = { { "pair", pair },
		     { "many_callers", many_callers },
		     { "loses_two", loses_two },
		     { "sets_locale", sets_locale },
		     { "crashes", crashes },
		     { "catches_crash", catches_crash },
		     { "exits_at_crash", exits_at_crash },
		     { "aborts_at_crash", aborts_at_crash },
		     { "faults_on_purpose", faults_on_purpose },
		     { "wakes_itself", wakes_itself },
		     { "frees_twice", frees_twice },
		     { "overflows", overflows },
		     { "hangs", hangs },
		     { "leaves_a_daemon", leaves_a_daemon },
		     { "leaks_then_hangs", leaks_then_hangs },
		     { "gives_up", gives_up },
		     { "vanishes", vanishes },
		     { "always_leaks", always_leaks },
		     { "runs_once", runs_once },
		     { "handles_everything", handles_everything } };

	for (int word = 1; word < count; word++)
		for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
			if (strcmp(arguments[word], ways[i].name) == 0)
				ways[i].function();
}
