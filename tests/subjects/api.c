/* Uses leaktrace.h in the way that its argument names. Each case prints what the test is to compare. */
#define _GNU_SOURCE 1

#include <leaktrace.h>

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE static __attribute__((noinline)) void

static void *volatile kept, *volatile passing;
static long count = 1;

CASE lose(size_t size)
{
	passing = malloc(size);
	passing = NULL;
}

CASE churn(size_t size)
{
	void *volatile own = malloc(size); /* not a global: several threads run this at once */

	free(own);
	own = NULL;
}

static void on_thread(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
	pthread_join(thread, NULL);
}

static void *lose_40(void *unused)
{
	lose(40);
	return NULL;
}

CASE presence(void)
{
	char *buffer = leaktrace_guarded_alloc(100, 64);

	errno = EDOM;
	leaktrace_scope_enter("scope", NULL);
	leaktrace_scope_exit(NULL);
	printf("%d %d %ld %d", leaktrace_is_present(), leaktrace_is_enabled(), leaktrace_check(),
	       leaktrace_get_statistics().allocations > 0);
	printf(" %d %d\n", errno == EDOM, (uintptr_t)buffer % 64 == 0 && !buffer[99]);
	leaktrace_guarded_free(buffer);
}

CASE pausing(void)
{
	void *freed_while_paused = kept = malloc(1), *child = malloc(2);

	leaktrace_disable();
	printf("%d ", leaktrace_is_enabled());
	lose(10);
	on_thread(lose_40);
	free(freed_while_paused);
	*(void **)(passing = malloc(8)) = child;
	kept = malloc(16);
	leaktrace_enable();
	free(kept);
	leaktrace_disable_thread();
	leaktrace_disable_thread();
	leaktrace_enable_thread();
	lose(20);
	on_thread(lose_40);
	leaktrace_enable_thread();
	printf("%d\n", leaktrace_is_enabled());
	lose(100);
}

CASE start_paused(void)
{
	lose(10);
	leaktrace_enable_thread();
	lose(20);
	on_thread(lose_40);
	leaktrace_enable();
	lose(100);
}

CASE statistics(void)
{
	on_thread(lose_40);
	struct leaktrace_statistics before = leaktrace_get_statistics();

	on_thread(lose_40);
	churn(5000);
	struct leaktrace_statistics after = leaktrace_get_statistics();

	printf("%lu %lu %lu %lu %lu %lu\n", after.allocations - before.allocations, after.frees - before.frees,
	       after.bytes_allocated - before.bytes_allocated, after.bytes_freed - before.bytes_freed,
	       after.live_bytes - before.live_bytes, (unsigned long)(after.peak_bytes >= 5000));
	leaktrace_print_statistics();
}

CASE checks(void)
{
	long clean = leaktrace_check();

	lose(100);
	uint64_t outer = leaktrace_checkpoint();
	long none = leaktrace_check_since(outer);

	lose(10);
	uint64_t inner = leaktrace_checkpoint();

	on_thread(lose_40);
	printf("%ld %ld %ld", clean, none, leaktrace_check_since(inner));
	printf(" %ld %ld\n", leaktrace_check_since(outer), leaktrace_check());
}

CASE many_checkpoints(void)
{
	uint64_t checkpoint = 0;

	for (long i = 0; i < count; i++) {
		checkpoint = leaktrace_checkpoint();
		churn(10);
	}
	lose(10);
	printf("%ld\n", leaktrace_check_since(checkpoint));
}

CASE child_signal(void)
{
	sigset_t signals;
	siginfo_t child;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (fork() == 0)
		syscall(SYS_exit_group, 7);
	waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);
	lose(10);
	leaktrace_check();
	sigpending(&signals);
	printf("%d %d\n", sigismember(&signals, SIGCHLD), wait(NULL) == child.si_pid);
}

CASE unable_to_write(void)
{
	struct rlimit limit;
	int ends[2];

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = 0;
	setrlimit(RLIMIT_FSIZE, &limit);
	pipe(ends);
	dup2(ends[1], STDERR_FILENO);
	close(ends[0]);
	lose(10);
	leaktrace_print_statistics();
	printf("%ld ", leaktrace_check());
	printf("%d\n", leaktrace_describe(kept = malloc(1)));
}

static _Atomic int stage;

static void await_stage(int wanted)
{
	while (stage < wanted)
		usleep(1000);
}

static ssize_t write_late(void *cookie, const char *bytes, size_t size)
{
	await_stage(4);
	return (ssize_t)size;
}

/* The first prints under the allocator's lock, the second waits for that under leaktrace's, and the third needs it. */
static void *take_part(void *part)
{
	await_stage((int)(long)part);
	if (part == (void *)1)
		malloc_stats();
	else if (part == (void *)2 && fork() == 0)
		syscall(SYS_exit_group, 0);
	else if (part == (void *)3)
		leaktrace_handle_created("job", 1, 0);
	return NULL;
}

CASE check_beside_fork(void)
{
	pthread_t threads[3];

	stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_late });
	setvbuf(stderr, NULL, _IONBF, 0);
	for (long i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, take_part, (void *)(i + 1));
	leaktrace_check(); /* a thread's first call takes the lock too */
	while (stage < 3) {
		stage++;
		usleep(50000);
	}
	long lost = leaktrace_check();

	stage++;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", lost);
}

static void *allocate_parent(void *unused)
{
	kept = malloc(5000);
	*(void **)kept = malloc(30);
	return NULL;
}

CASE ignoring(void)
{
	on_thread(allocate_parent);
	leaktrace_ignore((char *)kept + 4000);
	leaktrace_ignore(kept = malloc(7));
	free(kept);
	leaktrace_ignore(&count);
	kept = NULL;
	lose(100);
}

/* The region lies in a lost block, so it is no root by itself. Its second page is unreadable. */
static volatile uintptr_t hidden_region;

static void *make_region(void *unused)
{
	size_t page = (size_t)getpagesize();
	void **region = aligned_alloc(page, 2 * page);

	mprotect((char *)region + page, page, PROT_NONE);
	*region = malloc(50);
	leaktrace_add_root(region, 2 * page);
	leaktrace_add_root(region, 2 * page);
	hidden_region = ~(uintptr_t)region;
	return NULL;
}

static void *remove_region(void *unused)
{
	leaktrace_remove_root((void *)~hidden_region, 2 * (size_t)getpagesize());
	return NULL;
}

CASE regions(void)
{
	on_thread(make_region);
	on_thread(remove_region);
	printf("%ld ", leaktrace_check());
	on_thread(remove_region);
	printf("%ld\n", leaktrace_check());
}

/* Only its last page is mapped. */
static void *make_sparse_region(void *unused)
{
	size_t size = 1UL << 38, page = (size_t)getpagesize();
	char *region = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	munmap(region, size - page);
	mprotect(region + size - page, page, PROT_READ | PROT_WRITE);
	*(void **)(region + size - page) = malloc(50);
	leaktrace_add_root(region, size);
	return NULL;
}

CASE vast_sizes(void)
{
	on_thread(make_sparse_region);
	leaktrace_add_root(&count, (size_t)-8);
	leaktrace_add_root(MAP_FAILED, 4096);
	leaktrace_add_root((char *)MAP_FAILED - 4095, 4096);
	leaktrace_pool_alloc(&count, &count, (size_t)-8);
	lose(10);
}

static void print_place(const void *address)
{
	struct leaktrace_place place = leaktrace_find(address);

	printf("%d:%zu:%s ", place.state, place.size, place.kind ? place.kind : "-");
	leaktrace_describe(address);
}

CASE describing(void)
{
	char *block = kept = malloc(300);

	print_place(block + 200);
	leaktrace_object_created("widget", block + 16, 32);
	print_place(block + 20);
	leaktrace_object_destroyed("widget", block + 16);
	print_place(block + 20);
	free(kept);
	print_place(block + 200);
	print_place(&count);
}

CASE reusing(void)
{
	void *first = kept = malloc(40);

	leaktrace_object_created("widget", kept, 40);
	leaktrace_object_destroyed("widget", kept);
	free(kept);
	print_place(kept);
	kept = malloc(40);
	print_place(kept);
	printf("%d\n", kept == first);
}

static void on_crash(int signal)
{
	_exit(leaktrace_describe(kept) ? 42 : 1);
}

CASE crashing(void)
{
	static char stack[16 << 10];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGABRT, &(struct sigaction){ .sa_handler = on_crash, .sa_flags = SA_ONSTACK }, NULL);
	kept = malloc(77);
	abort();
}

CASE guarding(void)
{
	volatile char *buffer = leaktrace_guarded_alloc(64, 0);

	buffer[64] = 1;
}

CASE protecting(void)
{
	size_t page = (size_t)getpagesize();
	char *memory =
		mmap(NULL, page + leaktrace_guard_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (leaktrace_guard_protect(memory, page) || leaktrace_guard_unprotect(memory, page))
		return;
	*(volatile char *)(memory + page) = 1;
	leaktrace_guard_protect(memory, page);
	*(volatile char *)(memory + page + 5) = 1;
}

CASE open_connection(const void *connection)
{
	leaktrace_object_created("connection", connection, 10);
}

CASE objects(void)
{
	static char connections[5];

	for (int i = 0; i < 5; i++)
		open_connection(&connections[i]);
	for (int i = 0; i < 3; i++)
		leaktrace_object_destroyed("connection", &connections[i]);
	leaktrace_handle_created("file", 0, 0);
	leaktrace_handle_destroyed("file", 0);
	leaktrace_disable_thread();
	leaktrace_handle_created("file", 1, 0);
	leaktrace_handle_created("file", 2, 0);
	leaktrace_enable_thread();
	leaktrace_handle_destroyed("file", 1);
}

CASE misusing_objects(void)
{
	leaktrace_handle_created("file", 3, 0);
	leaktrace_handle_created("file", 3, 0);
	leaktrace_handle_destroyed("file", 3);
	leaktrace_handle_destroyed("file", 3);
	leaktrace_object_destroyed("file", NULL);
}

static void *work(void *number)
{
	char name[16];

	snprintf(name, sizeof name, "worker-%ld", (long)number);
	pthread_setname_np(pthread_self(), name);
	for (long i = 0; i < count; i++) {
		leaktrace_scope_enter("job", "work");
		leaktrace_handle_created("job", (uint64_t)(i * 4 + (long)number), 1);
		churn((size_t)i % 100 + 1);
		leaktrace_metric_add("jobs", 1);
		leaktrace_handle_destroyed("job", (uint64_t)(i * 4 + (long)number));
		leaktrace_scope_exit("job");
	}
	return NULL;
}

CASE threads(void)
{
	pthread_t workers[4];

	for (long i = 0; i < 4; i++)
		pthread_create(&workers[i], NULL, work, (void *)i);
	for (int i = 0; i < 4; i++) {
		printf("%ld", leaktrace_check());
		pthread_join(workers[i], NULL);
	}
}

static _Alignas(16) char static_arena[4096];
static char *volatile arena;

CASE carve(size_t offset, size_t size, void *volatile *holder)
{
	leaktrace_pool_alloc((void *)&arena, arena + offset, size);
	if (holder)
		*holder = arena + offset;
}

/* 16 bytes are reachable, 32 lost, and 48 and a heap block of 100 are lost through those. */
CASE pool(void)
{
	arena = count == 1 ? calloc(1, 4096) : static_arena;
	leaktrace_pool_create((void *)&arena, "nodes");
	carve(512, 8, NULL);
	leaktrace_pool_clear((void *)&arena);
	carve(64, 16, &kept);
	carve(128, 32, NULL);
	carve(192, 48, (void **)(arena + 128));
	*(void **)(arena + 192) = malloc(100);
	carve(256, 64, NULL);
	leaktrace_pool_free((void *)&arena, arena + 256);
	carve(320, 5, NULL);
	leaktrace_ignore(arena + 320);
}

CASE misusing_pool(void)
{
	arena = static_arena;
	carve(64, 16, NULL);
	leaktrace_pool_free((void *)&arena, arena + 64);
	leaktrace_pool_free((void *)&arena, arena + 64);
	leaktrace_pool_free((void *)&arena, arena + 999);
	carve(128, 16, NULL);
	leaktrace_pool_destroy((void *)&arena);
}

CASE pool_checkpoints(void)
{
	uint64_t checkpoint = 0;

	arena = static_arena;
	for (long i = 0; i < count; i++) {
		checkpoint = leaktrace_checkpoint();
		carve(64, 16, NULL);
		leaktrace_pool_free((void *)&arena, arena + 64);
	}
	carve(128, 16, NULL);
	printf("%ld\n", leaktrace_check_since(checkpoint));
}

CASE ignoring_many(void)
{
	arena = calloc((size_t)count, 16);
	for (size_t i = 0; i < (size_t)count; i++) {
		carve(16 * i, 16, NULL);
		leaktrace_ignore(arena + 16 * i);
		leaktrace_ignore(malloc(1));
	}
}

CASE scopes(void)
{
	leaktrace_scope_enter("warm-up", NULL);
	leaktrace_scope_exit(NULL);
	leaktrace_scopes_clear();
	leaktrace_metric_set("version", 2);
	leaktrace_scope_enter("load", "phase");
	kept = malloc(1000);
	for (int i = 1; i <= 3; i++) {
		leaktrace_scope_enter("parse", "step");
		leaktrace_tag("token");
		churn(100 * (size_t)i);
		leaktrace_tag(NULL);
		if (i == 2)
			lose(7);
		leaktrace_metric_set("lines", 99);
		leaktrace_metric_set("lines", i);
		leaktrace_metric_add("lines", 0.5);
		leaktrace_scope_exit("parse");
	}
	free(kept);
	leaktrace_scope_exit("load");
}

CASE unbalanced(void)
{
	leaktrace_scope_exit("ghost");
	leaktrace_scope_enter("outer", NULL);
	leaktrace_scope_enter("forgotten", NULL);
	leaktrace_scope_exit("outer");
	for (int i = 0; i < 1000; i++)
		leaktrace_scope_enter("deep", NULL);
	for (int i = 0; i < 999; i++)
		leaktrace_scope_exit("deep");
}

CASE many_ghosts(void)
{
	for (int i = 0; i < 70000; i++) {
		char name[32];

		snprintf(name, sizeof name, "ghost %d", i);
		leaktrace_scope_exit(name);
	}
	leaktrace_handle_created("file", 1, 0);
}

CASE many_scopes(void)
{
	struct rusage usage;

	for (long i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof name, "request %ld", i);
		leaktrace_scope_enter(name, NULL);
		churn(10);
		leaktrace_scope_exit(name);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss >> 10);
}

CASE forking(void)
{
	leaktrace_handle_created("file", 1, 0);
	leaktrace_scope_enter("serve", NULL);
	churn(1000);
	if (fork() == 0) {
		lose(30);
		leaktrace_handle_destroyed("file", 1);
		leaktrace_scope_exit("serve");
		exit(0);
	}
	wait(NULL);
	leaktrace_scope_exit("serve");
	leaktrace_handle_destroyed("file", 1);
}

CASE odd_names(void)
{
	static const char *const names[] = {
		"=1+1", "+a", "-b", "@c", "'d", " =e", "a,\"b\";\r\nc", "\033[31m", "größe"
	};

	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		leaktrace_scope_enter(names[i], names[i]);
		leaktrace_handle_created(names[i], i, 1234567);
		leaktrace_scope_exit(names[i]);
	}
}

/* Each limit falls inside a character. */
CASE long_names(void)
{
	char name[301] = "";

	for (size_t i = 0; i < 150; i++)
		memcpy(name + 2 * i, "é", sizeof "é");
	prctl(PR_SET_NAME, name);
	leaktrace_scope_enter("x", NULL);
	for (int i = 0; i < 5; i++)
		leaktrace_scope_enter(name, NULL);
	for (int i = 0; i < 5; i++)
		leaktrace_scope_exit(name);
	leaktrace_scope_exit("x");
}

CASE churning(void)
{
	for (long i = 0; i < count; i++)
		churn((size_t)i % 200 + 1);
	printf("%d\n", dup(0));
}

CASE without_descriptors(void)
{
	int last = 0;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	for (int descriptor; (descriptor = dup(0)) >= 0;)
		last = descriptor;
	churning();
	while (last > 2)
		close(last--);
}

CASE ending_without_descriptors(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	while (dup(0) >= 0)
		;
	churn(1);
	leaktrace_check();
	churn(2);
}

CASE replacing_itself(void)
{
	churn(12345);
	execl("/bin/true", "true", NULL);
}

/* clang-format off */
#define NAMED(function) { #function, function }
/* clang-format on */

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		NAMED(presence),
		NAMED(pausing),
		NAMED(start_paused),
		NAMED(statistics),
		NAMED(checks),
		NAMED(many_checkpoints),
		NAMED(child_signal),
		NAMED(unable_to_write),
		NAMED(check_beside_fork),
		NAMED(ignoring),
		NAMED(regions),
		NAMED(vast_sizes),
		NAMED(describing),
		NAMED(reusing),
		NAMED(crashing),
		NAMED(guarding),
		NAMED(protecting),
		NAMED(objects),
		NAMED(misusing_objects),
		NAMED(threads),
		NAMED(pool),
		NAMED(misusing_pool),
		NAMED(pool_checkpoints),
		NAMED(ignoring_many),
		NAMED(scopes),
		NAMED(unbalanced),
		NAMED(many_ghosts),
		NAMED(many_scopes),
		NAMED(forking),
		NAMED(odd_names),
		NAMED(long_names),
		NAMED(churning),
		NAMED(without_descriptors),
		NAMED(replacing_itself),
		NAMED(ending_without_descriptors),
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
