// what: A program that builds and frees the same list many times, and so gets recycled blocks, loses exactly one.
// build: -fno-builtin
// expect: definite=1/40 indirect=999/39960
// stack: build_list < lose_list
#include "host.h"

__attribute__((noipa)) static void **build_list(int length)
{
	void **list = NULL;

	for (int i = 0; i < length; i++) {
		void **node = calloc(2, sizeof *node);

		assert(!node[0] && !node[1]);
		node[0] = node[1] = list;
		node = realloc(node, 5 * sizeof *node);
		assert(node[0] == list && node[1] == list);
		list = node;
	}
	return list;
}

__attribute__((noipa)) static void lose_list(void)
{
	void *volatile list = build_list(1000);
	list = NULL;
}

int main(void)
{
	for (int round = 0; round < 10; round++)
		for (void **node = build_list(10000), **next; node; node = next) {
			next = node[0];
			free(node);
		}
	lose_list();
	puts("ok");
	return 0;
}
