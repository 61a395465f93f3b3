/* unwound ACTION [LIBRARY...]: loses 100 bytes in lose(), in surroundings that are hard for libunwind. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

#ifdef LIB

#ifndef FRAME
#define FRAME 400
#endif

/* Builds with different FRAMEs have the same code, but for the size of this frame. */
void through_library(void (*function)(void))
{
	volatile char frame[FRAME];

	frame[0] = 0;
	function();
	frame[1] = 0;
}

#else

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const unsigned call_argument[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char call_argument[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static char **libraries;
static sem_t is_locked, may_unlock;
static void *volatile block;

KEPT static void lose(void)
{
	block = malloc(100);
	block = NULL;
}

/* Enough stacks for the thread to start using libunwind's cache. */
KEPT static void churn(void)
{
	for (int i = 0; i < 200; i++)
		free(block = malloc(24));
	block = NULL;
}

KEPT static void free_twice(void)
{
	block = malloc(100);
	free(block);
	free(block);
	NO_TAIL_CALL();
}

KEPT static void overflow(void)
{
	block = malloc(32);
	((volatile char *)block)[32] = 1;
}

KEPT static void through_generated_code(void (*function)(void))
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, call_argument, sizeof call_argument);
	assert(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
	__builtin___clear_cache(code, code + 4096);
	((void (*)(void (*)(void)))code)(function);
	NO_TAIL_CALL();
}

KEPT static void on_signal(int signal)
{
	lose();
	NO_TAIL_CALL();
}

/* The first descriptors must be free, and what the program then opens must not be read or written. */
KEPT static void reuse_descriptors(void)
{
	int ends[2];
	char bytes[2];

	assert(pipe2(ends, O_NONBLOCK) == 0 && ends[0] == 3 && write(ends[1], "x", 1) == 1);
	errno = EINTR;
	through_generated_code(lose);
	assert(errno == EINTR);
	assert(read(ends[0], bytes, sizeof bytes) == 1 && *bytes == 'x');
}

static int wait_under_lock(struct dl_phdr_info *module, size_t size, void *unused)
{
	sem_post(&is_locked);
	sem_wait(&may_unlock);
	return 1;
}

static void *hold_loader_lock(void *unused)
{
	dl_iterate_phdr(wait_under_lock, NULL);
	return unused;
}

KEPT static void while_loader_is_locked(void)
{
	pthread_t thread;

	sem_init(&is_locked, 0, 0);
	sem_init(&may_unlock, 0, 0);
	pthread_create(&thread, NULL, hold_loader_lock, NULL);
	sem_wait(&is_locked);
	lose();
	sem_post(&may_unlock);
	pthread_join(thread, NULL);
}

KEPT static void after_unloading(void)
{
	for (char **name = libraries; *name; name++) {
		void *library = dlopen(*name, RTLD_NOW);

		((void (*)(void (*)(void)))dlsym(library, "through_library"))(name[1] ? churn : lose);
		dlclose(library);
	}
}

KEPT static void beside_own_libunwind(void)
{
	int (*backtrace)(void **, int) = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace");
	void *addresses[16];

	/* On arm64 it gives each return address less one. */
	assert(backtrace(addresses, 16) > 2 &&
	       (size_t)((char *)__builtin_return_address(0) - (char *)addresses[1]) <= 1);
	lose();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const char *action = argv[1];

	assert(getenv("PATH") && program_invocation_name == argv[0] && !dlerror());
	libraries = argv + 2;
	churn();
	if (strcmp(action, "plain") == 0)
		lose();
	else if (strcmp(action, "generated") == 0)
		through_generated_code(lose);
	else if (strcmp(action, "free_twice") == 0)
		through_generated_code(free_twice);
	else if (strcmp(action, "overflow") == 0)
		through_generated_code(overflow);
	else if (strcmp(action, "signal") == 0 && signal(SIGUSR1, on_signal) != SIG_ERR)
		raise(SIGUSR1);
	else if (strcmp(action, "descriptors") == 0)
		reuse_descriptors();
	else if (strcmp(action, "locked") == 0)
		while_loader_is_locked();
	else if (strcmp(action, "unloading") == 0)
		after_unloading();
	else if (strcmp(action, "own") == 0)
		beside_own_libunwind();
	puts("ok");
	return 0;
}

#endif
