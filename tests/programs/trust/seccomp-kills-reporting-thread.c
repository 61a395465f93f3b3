// what: A threaded program whose own filter kills any thread that calls clone still ends, and is reported, also under plain preload.
// skip: qemu: it refuses seccomp filters
// needs: glibc-2.34
// expect: definite=1/40
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile sink;

static void *idle(void *unused)
{
	for (;;)
		pause();
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, idle, NULL);
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),         BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone3, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_THREAD),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 5, rules };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 2;
	sink = malloc(40);
	sink = NULL;
	puts("ok");
}
