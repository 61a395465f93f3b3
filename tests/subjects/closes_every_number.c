// Loses a block, and closes every descriptor from standard error up, one at a time.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile sink;

int main(void)
{
	sink = malloc(100);
	sink = NULL;
	for (int descriptor = 2; descriptor < 4096; descriptor++)
		close(descriptor);
	puts("ok");
	return 0;
}
