// what: What a handler has left on the alternate signal stack keeps nothing alive.
// expect: definite=1/40
#include "trust.h"

#include <signal.h>
#include <sys/mman.h>

static void handle(int signal)
{
	drop();
}

int main(void)
{
#ifdef MAPPED
	sigaltstack(&(stack_t){ .ss_sp = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
				.ss_size = 65536 },
		    NULL);
#else
	sigaltstack(&(stack_t){ .ss_sp = (char *)malloc(4096 + 65536) + 4096, .ss_size = 65536 }, NULL);
#endif
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
	puts("ok");
}
