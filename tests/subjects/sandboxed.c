/*
 * Installs a seccomp filter, loses 100 bytes, and prints "ok":  sandboxed HOW NUMBER... [-- COMMAND...]
 *
 * The filter kills for those system calls. HOW holds any of these letters: t kills only the thread, s traps instead,
 * i starts an idle thread first, o installs the filter on that other thread, f goes on in a forked child, and S uses
 * strict mode. With a command, that runs under the filter instead.
 */
#include <assert.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CALLS = 512 };

static struct sock_filter rules[2 * MOST_CALLS + 2] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };
static struct sock_fprog filter = { 1, rules };
static void *volatile kept, *volatile sink;
static sem_t started;

static void confine(void)
{
	assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	assert(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

static void *idle(void *confines_itself)
{
	if (confines_itself)
		confine();
	sem_post(&started);
	for (;;)
		pause();
}

int main(int count, char **arguments)
{
	const char *how = arguments[1];
	unsigned action = strchr(how, 't')   ? SECCOMP_RET_KILL_THREAD
			  : strchr(how, 's') ? SECCOMP_RET_TRAP
					     : SECCOMP_RET_KILL_PROCESS;
	pthread_t thread;
	int at = 2;

	for (; at < count && strcmp(arguments[at], "--") != 0; at++) {
		rules[filter.len++] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, strtoul(arguments[at], NULL, 10), 0, 1);
		rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, action);
	}
	rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	free(sink = malloc(100));
	kept = malloc(64 << 20);
	sem_init(&started, 0, 0);
	if (strpbrk(how, "io") && pthread_create(&thread, NULL, idle, strchr(how, 'o')) == 0)
		sem_wait(&started);
	if (strchr(how, 'S'))
		assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	else if (!strchr(how, 'o') && filter.len > 2)
		confine();
	if (at < count)
		execv(arguments[at + 1], arguments + at + 1);
	if (strchr(how, 'f') && fork() > 0)
		_exit(wait(NULL) < 0);
	sink = malloc(100);
	sink = NULL;
	assert(write(1, "ok\n", 3) == 3);
	if (strchr(how, 'S'))
		syscall(SYS_exit, 0);
	return 0;
}
