// what: Pointers to freed and to moved blocks of any size keep no later block alive, early or late in a run.
// build: -fno-builtin
// expect: definite=18/86725082 possible=0/0
// skip: native: it is the built-in heap that promises this
// skip: jemalloc: the same
// skip: lsan: the same
// skip: valgrind: it holds back only 20 MB
#include "../hosts/host.h"

static const size_t sizes[] = { 1, 40, 1000, 1500, 20000, 40000, 300000, 3000000, 40000000 };
enum { SIZES = sizeof sizes / sizeof *sizes };

static void *volatile dangling[2][2][SIZES];

__attribute__((noipa)) static void leave_pointers(void *volatile (*pointers)[SIZES], size_t i)
{
	free(pointers[0][i] = malloc(sizes[i]));
	free(realloc(pointers[1][i] = malloc(sizes[i]), 3 * sizes[i] + 100));
	void *volatile lost = malloc(sizes[i]);

	lost = NULL;
}

int main(void)
{
	for (size_t i = 0; i < SIZES; i++)
		leave_pointers(dangling[0], i);
	/* Enough to end the long quarantine of a process's start. These sizes are none of the others'. */
	for (int i = 0; i < 200000; i++)
		churn(500);
	for (size_t i = 0; i < SIZES; i++)
		dangling[0][0][i] = dangling[0][1][i] = NULL;
	for (size_t i = 0; i < SIZES; i++)
		leave_pointers(dangling[1], i);
	puts("ok");
}
