/* Holds memory in every way that a service can. Like server.c, it takes commands on standard input. */
#define _GNU_SOURCE 1

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { MIB = 1 << 20, MOST = 4096 };

struct session {
	struct session *next;
	char *name;
};

struct server {
	int port;
	struct {
		struct session **buckets;
	} sessions;
};

static struct server *server;
static void *volatile held[MOST], *volatile scratch[MOST];
static char *segments[MOST];
static pthread_t threads[MOST];
static long held_count, segment_count, thread_count, last_descriptor;
static sem_t may_end;
static volatile sig_atomic_t children_ended;

KEEP static void server_new(void)
{
	server = calloc(1, sizeof *server);
	server->sessions.buckets = calloc(4, sizeof(void *));
}

KEEP static void add_session(void)
{
	struct session *session = malloc(sizeof *session);

	*session = (struct session){ server->sessions.buckets[2], malloc(1000) };
	server->sessions.buckets[2] = session;
}

KEEP static void hold_block(void)
{
	held[held_count++] = memset(malloc(MIB), 1, MIB);
}

KEEP static void replace_block(void)
{
	static long next;

	free(held[next]);
	held[next++] = memset(malloc(MIB), 1, MIB);
}

KEEP static void hold_untouched(void)
{
	held[held_count++] = malloc(256L * MIB);
}

KEEP static void append(void)
{
	static char *array;
	static size_t length, capacity;

	if (length == capacity)
		array = realloc(array, capacity = capacity ? 2 * capacity : MIB);
	memset(array + length, 1, MIB);
	length += MIB;
}

KEEP static void map_segment(void)
{
	char *segment = mmap(NULL, 2L * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	segments[segment_count++] = memset(segment, 1, MIB);
}

KEEP static void extend_segment(void)
{
	static size_t size = 2L * MIB;

	segments[0] = mremap(segments[0], size, size + MIB, MREMAP_MAYMOVE);
	memset(segments[0] + size, 1, MIB);
	size += MIB;
}

KEEP static void unmap_segment(void)
{
	munmap(segments[--segment_count], 2L * MIB);
}

/* The only pointer to a block lies where a copy of the process would find zeros. */
KEEP static void hide_pointer(void)
{
	void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)page, 4096, MADV_WIPEONFORK);
	*page = malloc(77);
}

static void *end_at_once(void *unused)
{
	return unused;
}

static void *linger(void *unused)
{
	pthread_detach(pthread_self());
	sem_wait(&may_end);
	return unused;
}

KEEP static void start_job(void)
{
	pthread_create(&threads[thread_count], NULL, end_at_once, NULL);
	thread_count++;
}

KEEP static void join_job(void)
{
	pthread_join(threads[--thread_count], NULL);
}

KEEP static void start_lingering(void)
{
	pthread_create(&(pthread_t){ 0 }, NULL, linger, NULL);
}

KEEP static void end_lingering(void)
{
	sem_post(&may_end);
}

KEEP static void open_log(void)
{
	last_descriptor = open("/dev/null", O_RDONLY);
}

KEEP static void close_log(void)
{
	close((int)last_descriptor--);
}

KEEP static void *pin_block(void)
{
	return memset(malloc(600), 1, 600);
}

KEEP static void fragment(void)
{
	for (int i = 0; i < 2000; i++) {
		scratch[i] = memset(malloc(16000), 1, 16000);
		held[held_count++] = pin_block();
	}
	for (int i = 0; i < 2000; i++)
		free(scratch[i]);
}

/* The same for allocators that keep each size apart. */
KEEP static void thin_out(void)
{
	static void *blocks[60000];

	for (int i = 0; i < 60000; i++)
		blocks[i] = pin_block();
	for (int i = 0; i < 60000; i++) {
		if (i % 6)
			free(blocks[i]);
		blocks[i] = i % 6 ? NULL : blocks[i];
	}
}

KEEP static void trim(void)
{
	malloc_trim(0);
}

static void confine(void)
{
	struct sock_filter allow_all = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow_all }))
		abort();
}

static void note_child(int signal)
{
	children_ended++;
}

static long obey(const char *command, long count)
{
	static const struct {
		const char *name;
		void (*step)(void);
	} steps[] = {
		{ "session", add_session },   { "block", hold_block },      { "untouched", hold_untouched },
		{ "map", map_segment },       { "unmap", unmap_segment },   { "hide", hide_pointer },
		{ "job", start_job },         { "join", join_job },         { "linger", start_lingering },
		{ "release", end_lingering }, { "open", open_log },         { "close", close_log },
		{ "fragment", fragment },     { "thin", thin_out },         { "trim", trim },
		{ "append", append },         { "replace", replace_block }, { "extend", extend_segment },
		{ "confine", confine },
	};

	for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
		for (long done = 0; done < count && strcmp(command, steps[i].name) == 0; done++)
			steps[i].step();
	if (strcmp(command, "children") == 0)
		return children_ended + (waitpid(-1, NULL, WNOHANG) != -1);
	/* The child takes the commands from now on. */
	if (strcmp(command, "fork") == 0 && fork() != 0)
		pause();
	return getpid();
}

int main(void)
{
	char line[80];

	setvbuf(stdout, NULL, _IONBF, 0);
	signal(SIGCHLD, note_child);
	sem_init(&may_end, 0, 0);
	server_new();
	while (fgets(line, sizeof line, stdin)) {
		char *number = line + strcspn(line, " \n");

		*number++ = '\0';
		printf("%ld\n", obey(line, strtol(number, NULL, 10)));
	}
	return 0;
}
