/* Loses a block in the way that its argument names. Each `leak_*` function allocates just that block. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct node {
	struct node *next, *parent;
	union {
		long number;
		char *text;
	} value;
	struct {
		int length;
		char *parts[3];
	} name;
};

struct settings {
	int level;
	char *title;
} settings;

APART char *leak_text(void)
{
	char *text = malloc(24);

	USE(text);
	return text;
}

APART struct node *node_new(void)
{
	struct node *node = calloc(1, sizeof *node);

	USE(node);
	return node;
}

APART void release(void *block)
{
	free(block);
	USE(0);
}

APART void node_free(struct node *node)
{
	release(node);
	USE(0);
}

APART void other_work(void)
{
	release(node_new());
}

APART struct node *filled_node(void)
{
	struct node *node = node_new();

	node->name.parts[2] = leak_text();
	return node;
}

APART void through_wrapper(void)
{
	node_free(filled_node());
	USE(0);
}

APART char **filled_array(void)
{
	char **items = calloc(8, sizeof *items);

	items[5] = leak_text();
	return items;
}

APART void trim(char **items)
{
	items = realloc(items, 2 * sizeof *items);
	release(items);
	USE(0);
}

APART void shrunk(void)
{
	trim(filled_array());
	USE(0);
}

APART void grown_then_freed(void)
{
	char **items = filled_array();

	for (size_t size = 16; size < 100000; size *= 2)
		items = realloc(items, size * sizeof *items);
	release(items);
	USE(items);
}

APART void fill(char **slot)
{
	*slot = leak_text();
}

APART void unmapped(void)
{
	char **arena = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	fill(&arena[1000]);
	munmap(arena, 1 << 20);
	USE(0);
}

APART void reset_settings(void)
{
	settings.title = NULL;
}

APART void global(void)
{
	fill(&settings.title);
	other_work();
	reset_settings();
	other_work();
}

APART void wipe(struct node *node)
{
	explicit_bzero(node, sizeof *node);
	USE(0);
}

APART void wiped(void)
{
	struct node *node = filled_node();

	wipe(node);
	node_free(node);
}

APART char *take_part(struct node *node)
{
	char *part = node->name.parts[2];

	node_free(node);
	return part;
}

APART void taken_out(void)
{
	char *taken = take_part(filled_node());

	USE(taken);
	other_work();
}

APART char *detach_part(struct node *node)
{
	char *part = node->name.parts[2];

	node->name.parts[2] = NULL;
	return part;
}

APART void detached(void)
{
	struct node *node = filled_node();
	char *taken = detach_part(node);

	USE(taken);
	node_free(node);
	USE(0);
}

APART void out_parameter(void)
{
	struct settings own = { 0 };

	fill(&own.title);
	other_work();
	USE(&own);
}

APART void clear(struct settings *some)
{
	some->title = NULL;
}

APART void local_overwritten(void)
{
	struct settings own = { 0 };

	fill(&own.title);
	clear(&own);
	other_work();
	USE(&own);
}

/* The result register still has the pointer when it returns. */
APART void ignore_result(void)
{
	leak_text();
	USE(0);
}

APART void ignored(void)
{
	ignore_result();
	USE(0);
}

APART char *descend(int depth)
{
	char *text = depth ? descend(depth - 1) : leak_text();

	USE(text);
	return text;
}

APART void recursive(void)
{
	char *deep = descend(40);

	USE(deep);
	other_work();
}

APART void handle(int request)
{
	char *reply = leak_text();

	if (request == 77777)
		return;
	release(reply);
	USE(0);
}

APART void rare(void)
{
	for (int request = 0; request < 100000; request++)
		handle(request);
}

static jmp_buf failure;

APART void give_up(void)
{
	char *pending = leak_text();

	USE(pending);
	longjmp(failure, 1);
}

APART void jumped(void)
{
	if (!setjmp(failure))
		give_up();
	other_work();
}

APART void two_ways(void)
{
	for (volatile int turn = 0; turn < 2; turn++) {
		struct node *node = filled_node();

		if (turn)
			wipe(node);
		node_free(node);
	}
}

APART struct node *leak_family(void)
{
	struct node *root = node_new();

	root->next = node_new();
	root->next->parent = root;
	return root;
}

APART void cycle(void)
{
	struct node *family = leak_family();

	USE(family);
	other_work();
}

static void *consume(void *node)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	other_work();
	wipe(node);
	node_free(node);
	return NULL;
}

APART void in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, consume, filled_node());
	pthread_join(thread, NULL);
}

static _Atomic int tickets;

static void *race(void *unused)
{
	for (int ticket; (ticket = tickets++) < 4000;) {
		struct node *node = filled_node();

		if (ticket % 100 != 99)
			release(node->name.parts[2]);
		node_free(node);
	}
	return unused;
}

APART void racing(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, race, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

APART void in_child(void)
{
	if (fork() == 0) {
		through_wrapper();
		exit(0);
	}
	wait(NULL);
}

/* More instructions than are stepped through. */
APART void late(void)
{
	fill(&settings.title);
	other_work();
	for (int i = 0; i < 1000000; i++)
		USE(i);
	reset_settings();
	node_free(node_new());
}

APART void once(void)
{
	if (access("has-run", F_OK) != 0)
		through_wrapper();
	fclose(fopen("has-run", "w"));
}

APART void from_input(void)
{
	if (getchar() == 'y')
		through_wrapper();
}

/* Leaves a daemon behind, and from the second run on never ends. */
APART void hangs_again(void)
{
	bool is_again = access("has-run", F_OK) == 0;

	once();
	if (is_again && fork() == 0) {
		FILE *note = fopen("daemon.new", "w");

		setsid();
		fprintf(note, "%d", getpid());
		fclose(note);
		rename("daemon.new", "daemon");
	}
	if (is_again)
		for (;;)
			pause();
}

static inline char *inlined_text(void)
{
	char *made = leak_text();

	USE(made);
	return made;
}

APART void through_inlined(void)
{
	USE(inlined_text());
	other_work();
}

APART void set_part(struct node *node, char *part)
{
	node->name.parts[2] = part;
}

/* In the next four, a holder comes and goes between two calls of the heap. */
APART void brief_member(void)
{
	struct node *node = node_new();

	set_part(node, leak_text());
	wipe(node);
	node_free(node);
	USE(0);
}

APART void brief_global(void)
{
	/* The search for the holder faults here. */
	USE(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	settings.title = leak_text();
	reset_settings();
	USE(0);
}

APART void brief_beside_local(void)
{
	struct node *node = node_new();
	char *kept = leak_text();

	set_part(node, kept);
	wipe(node);
	node_free(node);
	USE(kept);
}

APART char *move_part(struct node *node)
{
	char *part = settings.title = node->name.parts[2];

	USE(0);
	node->name.parts[2] = NULL;
	return part;
}

APART void brief_after_move(void)
{
	struct node *node = filled_node();

	other_work();
	move_part(node);
	reset_settings();
	node_free(node);
	USE(0);
}

static void *give_result(void *unused)
{
	(void)unused;
	return leak_text();
}

APART void thread_result(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, give_result, NULL);
	pthread_join(thread, NULL);
}

APART void free_small(struct node *node)
{
	free(node);
}

APART void free_large(struct node *node)
{
	free(node);
}

APART void dispatch(struct node *node)
{
	if (node->value.number)
		free_small(node);
	else
		free_large(node);
}

APART void through_jumps(void)
{
	dispatch(filled_node());
	USE(0);
}

static inline char *steal_title(void)
{
	char *stolen = settings.title;

	settings.title = NULL;
	USE(stolen);
	return stolen;
}

APART void stolen_inline(void)
{
	fill(&settings.title);
	other_work();

	char *title = steal_title();

	other_work();
	USE(*title);
}

struct point {
	double coordinates[2];
};

/* As in ignore_result, the first result register has the pointer. */
APART struct point measure(void)
{
	leak_text();
	return (struct point){ { 1, 2 } };
}

APART void floating_result(void)
{
	USE((long)measure().coordinates[0]);
}

APART char *text_with_header(void)
{
	return leak_text() + 8;
}

APART void behind_header(void)
{
	struct node *node = node_new();

	node->name.parts[2] = text_with_header();
	node_free(node);
	USE(0);
}

APART void behind_inlined_header(void)
{
	struct node *node = node_new();

	node->name.parts[2] = leak_text() + 8;
	node_free(node);
	USE(0);
}

int main(int count, char **arguments)
{
#define WAY(name)           \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*function)(void);
	} ways[] = { WAY(through_wrapper),
		     WAY(shrunk),
		     WAY(grown_then_freed),
		     WAY(unmapped),
		     WAY(global),
		     WAY(wiped),
		     WAY(taken_out),
		     WAY(detached),
		     WAY(out_parameter),
		     WAY(local_overwritten),
		     WAY(ignored),
		     WAY(recursive),
		     WAY(rare),
		     WAY(jumped),
		     WAY(two_ways),
		     WAY(cycle),
		     WAY(in_thread),
		     WAY(racing),
		     WAY(in_child),
		     WAY(late),
		     WAY(once),
		     WAY(from_input),
		     WAY(hangs_again),
		     WAY(through_inlined),
		     WAY(brief_member),
		     WAY(brief_global),
		     WAY(brief_beside_local),
		     WAY(brief_after_move),
		     WAY(thread_result),
		     WAY(through_jumps),
		     WAY(stolen_inline),
		     WAY(floating_result),
		     WAY(behind_header),
		     WAY(behind_inlined_header),
		     WAY(other_work) };

	for (size_t i = 0; count == 2 && i < sizeof ways / sizeof *ways; i++)
		if (strcmp(arguments[1], ways[i].name) == 0)
			ways[i].function();
	puts("done");
}
