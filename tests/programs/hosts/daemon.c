// what: The parent that daemon() ends is checked.
// expect: definite=1/100
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile sink;

int main(void)
{
	sink = malloc(100);
	sink = NULL;
	puts("ok");
	fflush(stdout);
	if (daemon(0, 0) == 0)
		raise(SIGKILL);
	return 1;
}
