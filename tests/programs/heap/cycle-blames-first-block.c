// what: Of a lost cycle, the block that was made first is the definite leak, whatever the sizes.
// build: -fno-builtin
// expect: definite=1/700 indirect=2/90024
// skip: valgrind: it goes by address
#include "../hosts/host.h"

static void *volatile kept;

__attribute__((noipa)) static void lose_cycle(void)
{
	void *volatile *first = malloc(700), *volatile *second = malloc(24), *volatile *third = malloc(90000);

	*first = (void *)second;
	*second = (void *)third;
	*third = (void *)first;
}

int main(void)
{
	kept = malloc(24);
	lose_cycle();
	puts("ok");
}
