/* Commits the heap error that its first argument names, or with "fine" and the like, none. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char *volatile block;
static size_t amount;
static sigjmp_buf recovery;

__attribute__((noipa)) static void make(void)
{
	block = malloc(amount);
}

__attribute__((noipa)) static void *drop(void *unused)
{
	free(block);
	__asm__ volatile("");
	return unused;
}

__attribute__((noipa)) static void poke(long offset)
{
	*(volatile char *)(block + offset) = 'x';
}

static void past_end(void)
{
	make();
	poke((long)amount);
	drop(NULL);
}

static void past_end_and_kept(void)
{
	make();
	poke((long)amount + 1);
}

static void past_end_and_resized(void)
{
	past_end_and_kept();
	block = realloc(block, 500);
}

static void before_start(void)
{
	make();
	poke(-3);
	drop(NULL);
}

static void far_past_end(void)
{
	make();
	poke((long)amount + 2L * getpagesize());
}

static void read_after_free_in_thread(void)
{
	pthread_t thread;

	make();
	memset(block, 0, amount);
	pthread_create(&thread, NULL, drop, NULL);
	pthread_join(thread, NULL);
	printf("%d\n", block[5]);
}

static void stale_after_realloc(void)
{
	make();
	free(realloc(block, amount + 1));
	poke(0);
}

static void free_twice(void)
{
	make();
	drop(NULL);
	drop(NULL);
	puts("went on");
}

static void realloc_freed(void)
{
	make();
	drop(NULL);
	puts(realloc(block, 10) ? "resized" : "went on");
}

static void free_middle(void)
{
	make();
	free(block + amount / 2);
	puts("went on");
}

static void free_global(void)
{
	block = (char *)&recovery;
	drop(NULL);
	puts("went on");
}

/* Uses up the stack to within `amount` bytes of its end, too few for a signal frame. */
static void *poke_on_full_stack(void *unused)
{
	pthread_attr_t attributes;
	void *lowest;
	size_t size;

	make();
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &lowest, &size);
	volatile char filler[(char *)&size - (char *)lowest - amount];

	filler[0] = 0;
	poke((long)amount + filler[0]);
	return unused;
}

static void on_full_stack(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, poke_on_full_stack, NULL);
	pthread_join(thread, NULL);
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void own_fault_then_past_end(void)
{
	struct sigaction seen;

	assert(signal(SIGSEGV, recover) == SIG_DFL);
	assert(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_handler == recover);
	if (sigsetjmp(recovery, 1) != SIGSEGV)
		poke(16);
	puts("recovered");
	fflush(stdout);
	past_end();
}

static void wild(void)
{
	poke(16);
}

static void in_child(void)
{
	make();
	if (fork() == 0)
		poke((long)amount);
	wait(NULL);
}

static void use_whole(unsigned char *memory, size_t size, size_t alignment)
{
	assert(memory && (uintptr_t)memory % alignment == 0 && malloc_usable_size(memory) >= size);
	memset(memory, 7, malloc_usable_size(memory));
	memory = realloc(memory, size / 2 + 9);
	assert(!size || memory[size / 2] == 7);
	free(memory);
}

static void every_function(void)
{
	size_t page = (size_t)getpagesize();
	void *memory = NULL;

	for (size_t size = 0; size < 3000000; size = size * 3 + 1) {
		use_whole(malloc(size), size, 16);
		use_whole(valloc(size), size, page);
		use_whole(pvalloc(size), size, page);
		use_whole(reallocarray(NULL, size, 1), size, 16);
		block = calloc(size, 1);
		assert(!size || !(block[0] | block[size - 1]));
		use_whole((unsigned char *)block, size, 16);
		for (size_t alignment = 8; alignment <= 1 << 21; alignment *= 8) {
			assert(posix_memalign(&memory, alignment, size) == 0);
			use_whole(memory, size, alignment);
			use_whole(aligned_alloc(alignment, size), size, alignment);
			use_whole(memalign(alignment, size), size, alignment);
		}
	}
	assert(posix_memalign(&memory, 24, 10) == EINVAL);
}

/* Holds `amount` blocks at once, and then needs a thousand mappings of its own. */
static void many(void)
{
	void **newest = NULL;

	for (size_t i = 0; i < amount; i++) {
		void **node = malloc(16);

		*node = newest;
		newest = node;
	}
	for (int i = 0; i < 1000; i++)
		assert(mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
		       MAP_FAILED);
	for (void **older; newest; newest = older) {
		older = *newest;
		free(newest);
	}
}

/* With GUARD_ALIGN=1, the holder's odd size puts its pointer at an odd address. */
static void odd_holder(void)
{
	void *held = malloc(100);

	make();
	memcpy(block, &held, sizeof held);
}

#define NAMED(function)             \
	{                           \
#function, function \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} actions[] = {
		NAMED(past_end),
		NAMED(past_end_and_kept),
		NAMED(past_end_and_resized),
		NAMED(before_start),
		NAMED(far_past_end),
		NAMED(read_after_free_in_thread),
		NAMED(stale_after_realloc),
		NAMED(free_twice),
		NAMED(realloc_freed),
		NAMED(free_middle),
		NAMED(free_global),
		NAMED(on_full_stack),
		NAMED(own_fault_then_past_end),
		NAMED(wild),
		NAMED(in_child),
		NAMED(every_function),
		NAMED(many),
		NAMED(odd_holder),
	};

	amount = argc > 2 ? strtoul(argv[2], NULL, 10) : 32;
	for (size_t i = 0; argc > 1 && i < sizeof actions / sizeof *actions; i++) {
		if (strcmp(argv[1], actions[i].name) == 0) {
			actions[i].run();
			return 0;
		}
	}
	return 2;
}
