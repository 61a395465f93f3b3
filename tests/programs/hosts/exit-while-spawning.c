// what: The program ends while other threads are inside posix_spawn and setgid, which block or borrow signals.
// expect: definite=1/100
// stack: lose_block
// skip: qemu: its vfork is a fork, so posix_spawn takes a missing program for started
#include "host.h"

#include <spawn.h>
#include <stdatomic.h>

static atomic_int rounds;

static void *spawn(void *unused)
{
	for (pid_t child;; rounds++)
		assert(posix_spawn(&child, "/no/such/program", NULL, NULL, (char *[]){ "none", NULL }, environ) != 0 ||
		       waitpid(child, NULL, 0) == child);
}

static void *change_group(void *unused)
{
	for (;;)
		assert(setgid(getgid()) == 0);
}

int main(void)
{
	start_thread(spawn);
	start_thread(change_group);
	while (rounds < 20)
		sched_yield();
	lose_block();
	puts("ok");
	return 0;
}
