/* mishap NAME [ARGUMENTS]: loses 100 bytes, and then does something that makes it hard to report them. */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static void *volatile sink;
static char **arguments;

__attribute__((noipa)) static void lose_block(void)
{
	sink = malloc(100);
	sink = NULL;
}

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static void raise_signal(void)
{
	raise((int)strtol(arguments[0], NULL, 10));
}

static void crash(void)
{
	*(volatile int *)sink = 1;
}

__attribute__((noipa)) static void overflow_stack(void)
{
	volatile char frame[1024] = { 1 };

	if (frame[0])
		overflow_stack();
	frame[1] = 1;
}

static void wait_for_signal(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	for (;;)
		pause();
}

static void wait_for_input(void)
{
	say("ready");
	while (getchar() != EOF)
		;
}

static void use_up_descriptors(void)
{
	assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }) == 0);
	while (open("/dev/null", O_RDONLY) >= 0)
		;
}

static void forbid_files(void)
{
	assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) == 0);
}

static void forbid_memory(void)
{
	assert(setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
}

static void become_nobody(void)
{
	umask(0777);
	assert(chdir("/") == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void change_root(void)
{
	assert(chroot(arguments[0]) == 0 && chdir("/") == 0);
}

static void spawn_bare(void)
{
	pid_t child = 0;

	assert(posix_spawn(&child, arguments[0], NULL, NULL, arguments, (char *[]){ NULL }) == 0);
	assert(waitpid(child, NULL, 0) == child);
}

static void system_bare(void)
{
	assert(clearenv() == 0 && system(arguments[0]) != -1);
}

static void popen_bare(void)
{
	assert(clearenv() == 0);
	FILE *input = popen(arguments[0], "w");

	assert(input && pclose(input) != -1);
}

static void exec_descriptor(void)
{
	if (fork() == 0)
		_exit(fexecve(open(arguments[0], O_RDONLY), arguments, (char *[]){ NULL }));
	wait(NULL);
}

static const struct {
	const char *name;
	void (*happen)(void);
} mishaps[] = {
	{ "raise", raise_signal },
	{ "abort", abort },
	{ "crash", crash },
	{ "overflow-stack", overflow_stack },
	{ "wait-for-signal", wait_for_signal },
	{ "wait-for-input", wait_for_input },
	{ "use-up-descriptors", use_up_descriptors },
	{ "forbid-files", forbid_files },
	{ "forbid-memory", forbid_memory },
	{ "become-nobody", become_nobody },
	{ "change-root", change_root },
	{ "spawn-bare", spawn_bare },
	{ "system-bare", system_bare },
	{ "popen-bare", popen_bare },
	{ "exec-descriptor", exec_descriptor },
};

int main(int argc, char **argv)
{
	static char buffer[BUFSIZ];

	setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
	assert(argc > 1 && setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0);
	arguments = argv + 2;
	lose_block();
	for (size_t i = 0; i < sizeof mishaps / sizeof *mishaps; i++) {
		if (strcmp(argv[1], mishaps[i].name) == 0) {
			mishaps[i].happen();
			say("ok");
			return 0;
		}
	}
	return 2;
}
