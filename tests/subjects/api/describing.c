/* Finding and describing an address. */
#include "cases.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void print_place(const void *address)
{
	struct leaktrace_place place = leaktrace_find(address);

	printf("%d:%zu:%s ", place.state, place.size, place.kind ? place.kind : "-");
	leaktrace_describe(address);
}

CASE(describing)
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

CASE(reusing)
{
	void *first = kept = malloc(40);

	leaktrace_object_created("widget", kept, 40);
	leaktrace_object_destroyed("widget", kept);
	free(kept);
	print_place(kept);
	for (long tries = 1000000; (kept = malloc(40)) != first && tries; tries--)
		free(kept);
	print_place(kept);
	printf("%d\n", kept == first);
}

static void on_crash(int signal)
{
	_exit(leaktrace_describe(kept) ? 42 : 1);
}

CASE(crashing)
{
	static char stack[16 << 10];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(SIGABRT, &(struct sigaction){ .sa_handler = on_crash, .sa_flags = SA_ONSTACK }, NULL);
	kept = malloc(77);
	abort();
}
