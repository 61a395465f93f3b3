// what: A coroutine with a 3 KiB stack can start programs.
// build: -Wl,-z,now
// expect: exit=0
#include "trust.h"

#include <spawn.h>
#include <sys/mman.h>

static ucontext_t outer, inner;

static void coroutine(void)
{
	char *command[] = { "/bin/true", NULL };
	pid_t child = 0;

	assert(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
	await_success(child);
	assert(system("exec true") == 0);
	assert(execv("/nonexistent", command) != 0);
}

int main(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages, page, PROT_NONE);
	prepare(&inner, &outer, pages + page, 3072);
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	puts("ok");
}
