// what: What a handler has left on the alternate signal stack keeps nothing alive.
// expect: definite=1/40
#include "trust.h"

#include <signal.h>

static void handle(int signal)
{
	drop();
}

int main(void)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(65536), .ss_size = 65536 }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
	puts("ok");
}
