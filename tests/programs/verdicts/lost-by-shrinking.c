// what: x
// expect: definite=1/100
#include <stdio.h>
#include <stdlib.h>

void *volatile *volatile kept;
int main(void)
{
	kept = malloc(24);
	kept[2] = malloc(100);
	kept = realloc((void *)kept, 16);
	kept = realloc((void *)kept, 24);
	puts("ok");
	return 0;
}
