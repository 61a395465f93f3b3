/* An allocator that raises SIGUSR1 if it is called with every signal blocked, as only a borrowed thread does. */
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	sigset_t mask;

	sigprocmask(SIG_BLOCK, NULL, &mask);
	if (sigismember(&mask, SIGUSR1))
		kill(getpid(), SIGUSR1);
	return __libc_malloc(size);
}
