/* A program to attach to. It takes one command a line, and answers each with a line. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static void *blocks[100000];
static volatile long count;
static void *library;
static struct destructor {
	void (*release)(void *);
} * saved; /* on the heap, where no attach finds it */

APART void keep(long number)
{
	while (number--)
		blocks[count++] = malloc(1000);
}

/* With lazy binding, these are first called after the attach. */
APART void keep_in_other_ways(void)
{
	blocks[count++] = calloc(10, 100);
	blocks[count++] = aligned_alloc(64, 1024);
	blocks[count++] = memalign(64, 1000);
	blocks[count++] = valloc(1000);
	blocks[count++] = reallocarray(NULL, 10, 100);
	blocks[count++] = strdup("kept");
	posix_memalign(&blocks[count++], 64, 1000);
}

APART void enlarge(size_t size)
{
	for (long i = 0; i < count; i++)
		blocks[i] = realloc(blocks[i], size) ?: blocks[i];
}

APART void *keep_on_thread(void *number)
{
	keep((long)number);
	return NULL;
}

APART void use_library(void)
{
	blocks[count++] = ((void *(*)(void))dlsym(library, "make"))();
}

/* As when free has marked the chunk before this one as free, and its last word is still a pointer. */
APART void feign_half_done_free(size_t *block)
{
	block[-1] &= ~1UL;
	block[-2] = (size_t)block - 4096;
}

static long confine(long number, unsigned action)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
}

/* The child takes the commands from here on. */
static long start_child(void)
{
	int status = 0;

	if (fork() == 0)
		return getpid();
	wait(&status);
	return status;
}

static void serve(void);

static void *take_over(void *unused)
{
	puts("0");
	serve();
	return unused;
}

static long perform(const char *command, const char *word)
{
	long number = strtol(word, NULL, 10);
	pthread_t thread;

#define IS(name) (strcmp(command, name) == 0)
	if (IS("keep"))
		keep(number);
	else if (IS("others"))
		keep_in_other_ways();
	else if (IS("enlarge"))
		enlarge(number);
	else if (IS("thread"))
		return pthread_create(&thread, NULL, keep_on_thread, (void *)number) || pthread_join(thread, NULL);
	else if (IS("free") || IS("free-unseen"))
		while (number--)
			IS("free") ? free(blocks[--count]) : saved->release(blocks[--count]);
	else if (IS("half-free"))
		feign_half_done_free(blocks[count - 1]);
	else if (IS("load"))
		return !(library = dlopen(word, RTLD_LAZY));
	else if (IS("use"))
		use_library();
	else if (IS("unload"))
		return dlclose(library);
	else if (IS("addresses"))
		return (long)dlsym(RTLD_DEFAULT, "malloc") ^ (long)dlsym(RTLD_DEFAULT, "mmap") * 3 ^
		       (long)*(void *volatile[]){ free } * 5;
	else if (IS("fork"))
		return start_child();
	else if (IS("exec"))
		return execv(word, (char *[]){ (char *)word, "again", NULL });
	else if (IS("exit"))
		exit(number);
	else if (IS("_exit"))
		_exit(number);
	else if (IS("kill-on"))
		return confine(number, SECCOMP_RET_KILL_PROCESS);
	else if (IS("fail-on"))
		return confine(number, SECCOMP_RET_ERRNO | EPERM);
	else if (IS("sleep"))
		return sleep(number);
	else if (IS("become"))
		return setgid(number) || setuid(number);
	else if (IS("end-main") && pthread_create(&thread, NULL, take_over, NULL) == 0)
		pthread_exit(NULL);
	return IS("hello") ? getpid() : 0;
}

static void serve(void)
{
	char line[4096], command[32], word[4096];

	while (*word = '\0', fgets(line, sizeof line, stdin) && sscanf(line, "%31s %s", command, word) > 0)
		printf("%ld\n", perform(command, word));
}

int main(int argument_count, char **arguments)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	setvbuf(stdout, NULL, _IOLBF, 0);
	saved = malloc(sizeof *saved);
	saved->release = free;
	if (argument_count > 1 && strcmp(arguments[1], "again") == 0)
		puts("again");
	serve();
}
