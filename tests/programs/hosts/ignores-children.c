// what: A program that ignores SIGCHLD, and has overwritten its arguments and environment, is still reported.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <signal.h>
#include <string.h>

int main(int argc, char **argv)
{
	signal(SIGCHLD, SIG_IGN);
	for (char **variable = environ; *variable; variable++)
		memset(*variable, 'x', strlen(*variable));
	memset(argv[0], 'x', strlen(argv[0]));
	clearenv();
	lose_block();
	puts("ok");
	return 0;
}
