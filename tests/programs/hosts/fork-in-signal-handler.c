// what: A signal handler forks while the interrupted code may be inside malloc.
// needs: glibc-2.34
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <signal.h>

static volatile sig_atomic_t forks;

static void on_alarm(int number)
{
	pid_t child = _Fork();
	if (child == 0)
		_exit(0);
	await_success(child);
	forks++;
	if (forks < 30)
		ualarm(300, 0);
}

int main(void)
{
	signal(SIGALRM, on_alarm);
	ualarm(300, 0);
	for (size_t size = 0; forks < 30; size++)
		churn(200 + size % 5000);
	lose_block();
	puts("ok");
	return 0;
}
