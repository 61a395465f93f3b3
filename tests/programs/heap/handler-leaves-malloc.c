// what: A timer's handler that leaves by siglongjmp, wherever it finds malloc or free, never has a slot handed out twice.
// build: -fno-builtin
// env: LEAKTRACE_FAIL_ON=errors
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: the same
// skip: guard: the same
#include "../hosts/host.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { JUMPS = 3000, SLOTS = 512 };

static sigjmp_buf top;
static volatile int jumps;
static long *volatile blocks[SLOTS];

static void jump(int signal)
{
	siglongjmp(top, signal);
}

int main(void)
{
	static unsigned long turn;
	struct itimerval soon = { .it_value.tv_usec = 50 };

	/* All that takes the runtime's lock happens first. */
	for (int i = 0; i < 100000; i++)
		churn(40);
	signal(SIGALRM, jump);
	if (sigsetjmp(top, 1) == 0 || ++jumps < JUMPS) {
		for (setitimer(ITIMER_REAL, &soon, NULL);;) {
			long i = (long)(turn++ * 37 % SLOTS), *block = blocks[i];

			blocks[i] = NULL;
			assert(!block || *block == i);
			free(block);
			block = malloc(40);
			*block = i;
			blocks[i] = block;
		}
	}
	puts("ok");
}
