// what: In a forked child, a free far inside a large block of the parent's is reported and skipped.
// build: -fno-builtin
// expect: error=invalid-free
// stack: release_inside < main
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char *volatile block;

__attribute__((noipa)) static void release_inside(void)
{
	free(block + 50000);
	puts("ok");
}

int main(void)
{
	block = calloc(1, 100000);
	pid_t child = fork();
	int status = 0;

	if (child == 0)
		release_inside();
	else
		assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}
