/* Makes mappings, threads and children, or crashes, in the way that its argument names. */
#define _GNU_SOURCE
#include "settle.h"

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

#define APART static __attribute__((noinline))
#define NOT_LAST() __asm__ volatile("")

enum { UNIT = 64 << 10 };

static void *volatile sink, *volatile inner, *volatile reservation, *volatile tail, *volatile moved;
static void **volatile holder;
static const char *program;

APART char *map(size_t units, int protection)
{
	char *memory = mmap(NULL, units * UNIT, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	NOT_LAST();
	return memory;
}

#define WRITABLE (PROT_READ | PROT_WRITE)

APART void lose_self_pointing(void)
{
	void **arena = (void **)map(1, WRITABLE);

	arena[0] = arena + 2;
	arena[1] = malloc(24);
}

APART void lose_middle_unmapped(void)
{
	munmap(map(4, WRITABLE) + UNIT, UNIT);
	NOT_LAST();
}

APART void lose_grown(void)
{
	sink = mremap(map(1, WRITABLE), UNIT, 5UL * UNIT, MREMAP_MAYMOVE);
	sink = NULL;
}

APART void lose_file(void)
{
	int file = open(program, O_RDONLY);

	sink = mmap(NULL, 2UL * UNIT, PROT_READ, MAP_PRIVATE, file, 0);
	sink = NULL;
	close(file);
}

APART void lost_mappings(void)
{
	lose_self_pointing();
	lose_middle_unmapped();
	lose_grown();
	lose_file();
	NOT_LAST();
}

APART void **make_holder(void)
{
	void **block = malloc(16);

	NOT_LAST();
	return block;
}

APART void held_mappings(void)
{
	static _Alignas(UNIT) char guarded[UNIT];

	sink = mmap(guarded, UNIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	inner = map(1, PROT_NONE) + 101;
	holder = make_holder();
	holder[1] = map(2, WRITABLE);
	*(void **)holder[1] = map(3, WRITABLE);
	reservation = map(16, PROT_NONE);
	sink = mmap((char *)reservation + 8UL * UNIT, UNIT, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	sink = map(4, WRITABLE);
	munmap((char *)sink + UNIT, UNIT);
	tail = (char *)sink + 3UL * UNIT;
	sink = NULL;
	moved = mremap(map(1, WRITABLE), UNIT, 64UL * UNIT, MREMAP_MAYMOVE);
	munmap(map(1, WRITABLE), UNIT);
}

static void *end(void *unused)
{
	return unused;
}

static int end_c11(void *unused)
{
	return unused != NULL;
}

static void *detach_itself(void *unused)
{
	pthread_detach(pthread_self());
	return unused;
}

static void *stay(void *unused)
{
	pause();
	return unused;
}

APART void threads(void)
{
	pthread_attr_t detached;
	pthread_t thread;
	thrd_t standard;

	pthread_attr_init(&detached);
	pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
	pthread_create(&thread, NULL, stay, NULL);
	for (int i = 0; i < 20; i++) {
		pthread_create(&thread, NULL, end, NULL);
		pthread_join(thread, NULL);
		pthread_create(&thread, NULL, detach_itself, NULL);
		pthread_create(&thread, &detached, end, NULL);
		pthread_create(&thread, NULL, end, NULL);
		pthread_detach(thread);
		thrd_create(&standard, end_c11, NULL);
		thrd_join(standard, NULL);
	}
	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, end, NULL);
	thrd_create(&standard, end_c11, NULL);
	await_thread_count(2);
}

static pid_t fork_to_exit(int status)
{
	pid_t child = fork();

	if (!child)
		_exit(status);
	return child;
}

APART void children(void)
{
	char *words[] = { "true", NULL };
	siginfo_t info;
	int ends[2];
	pid_t child;

	waitpid(fork_to_exit(0), NULL, 0);
	waitid(P_PID, (id_t)fork_to_exit(0), &info, WEXITED);
	assert(system("true") == 0); /* NOLINT(cert-env33-c) */
	await_child(fork_to_exit(7));
	posix_spawnp(&child, "true", NULL, NULL, words, environ);
	await_child(child);
	if (!(child = vfork())) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		_exit(execvp("true", words));
	await_child(child);
	if (!(child = _Fork()))
		_exit(0);
	await_child(child);
	/* This one still runs. */
	assert(pipe(ends) == 0);
	if (!fork())
		_exit(close(ends[1]) || read(ends[0], &info, 1) || close(ends[0]));
}

APART void ignored_children(void)
{
	signal(SIGCHLD, SIG_IGN);
	for (int i = 0; i < 300; i++) {
		if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
			_exit(0);
	}
	wait(NULL);
}

APART void null_write(void)
{
	*(volatile int *)((char *)sink + 8) = 1;
}

APART void null_call(void)
{
	((void (*)(void))sink)(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
	NOT_LAST();
}

APART void aborts(void)
{
	abort();
}

APART void overflows(void)
{
	volatile char room[256] = "";

	if (!room[0])
		overflows();
	NOT_LAST();
}

static void *write_on_thread(void *unused)
{
	null_write();
	return unused;
}

APART void on_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, write_on_thread, NULL);
	pthread_join(thread, NULL);
}

APART void in_child(void)
{
	if (!fork())
		null_write();
	wait(NULL);
}

APART void terminated(void)
{
	raise(SIGTERM);
}

APART void fails(void)
{
	exit(3);
}

#define CASE(name)          \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(lost_mappings), CASE(held_mappings), CASE(threads), CASE(children),  CASE(ignored_children),
		      CASE(null_write),    CASE(null_call),     CASE(aborts),  CASE(overflows), CASE(on_thread),
		      CASE(in_child),      CASE(terminated),    CASE(fails) };

	program = argv[0];
	for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
