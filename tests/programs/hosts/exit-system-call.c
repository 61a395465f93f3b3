// what: A program whose only thread ends by the bare system call is checked.
// expect: definite=1/100
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile sink;

int main(void)
{
	sink = malloc(100);
	sink = NULL;
	puts("ok");
	fflush(stdout);
	syscall(SYS_exit, 0);
}
