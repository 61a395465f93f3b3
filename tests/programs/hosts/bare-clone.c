// what: Children made by clone and _Fork, which run no fork handlers, end without harm to the parent.
// needs: glibc-2.34
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <sched.h>
#include <signal.h>

static _Alignas(16) char stack[256 << 10];

static int leave(void *unused)
{
	_exit(0);
}

int main(void)
{
	churn(200);
	await_success(clone(leave, stack + sizeof stack, SIGCHLD, NULL));
	await_success(clone(leave, stack + sizeof stack, SIGCHLD | CLONE_VM | CLONE_VFORK, NULL));
	pid_t child = _Fork();
	if (child == 0) {
		churn(300);
		exit(0);
	}
	await_success(child);
	lose_block();
	puts("ok");
	return 0;
}
