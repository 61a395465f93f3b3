// what: A pointer just past the end of a block does not keep the next one alive.
// expect: definite=1/64
#include "../hosts/host.h"

static char *volatile begin, *volatile end, *volatile sink;

int main(void)
{
	begin = malloc(64);
	end = begin + 64;
	sink = malloc(64);
	sink = NULL;
	puts("ok");
}
