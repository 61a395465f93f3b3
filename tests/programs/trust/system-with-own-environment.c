// what: After system, a program that has had threads finds its own environment in place, and may free it.
// expect: exit=0
#include "trust.h"

#include <string.h>

static void *idle(void *unused)
{
	return NULL;
}

int main(void)
{
	char **former = environ, **own = calloc(2, sizeof *own);

	pthread_join(start_thread(idle), NULL);
	own[0] = strdup("PATH=/usr/bin:/bin");
	environ = own;
	assert(system("exec true") == 0 && environ == own);
	environ = former;
	free(own[0]);
	free((void *)own);
	puts("ok");
}
