// what: A timer's handler that leaves by siglongjmp, wherever it finds malloc or free, breaks and hangs nothing.
// build: -fno-builtin
// skip: preload: each child would start the command
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
#include "../hosts/host.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { CHILDREN = 100, SLOTS = 512 };

static sigjmp_buf top;
static long *volatile blocks[SLOTS];

static void jump(int signal)
{
	siglongjmp(top, signal);
}

static void replace(unsigned long turn)
{
	long i = (long)(turn * 37 % SLOTS), *block = blocks[i];

	blocks[i] = NULL;
	assert(!block || *block == i);
	free(block);
	block = malloc(turn % 5 ? 40 + turn % 3000 : 50000);
	*block = i;
	blocks[i] = block;
}

__attribute__((noipa)) static void jump_once(long microseconds)
{
	static unsigned long turn;

	signal(SIGALRM, jump);
	if (sigsetjmp(top, 1) == 0)
		for (setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);;)
			replace(turn++);
	for (int i = 0; i < 4 * SLOTS; i++)
		replace(turn++);
}

/* The block that is in hand at the jump is lost, and no concern here. */
const char *__lsan_default_suppressions(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void)
{
	return "leak:jump_once\n";
}

int main(void)
{
	for (long i = 1; i <= CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0) {
			jump_once(20 * i);
			exit(0);
		}
		await_success(child);
	}
	puts("ok");
}
