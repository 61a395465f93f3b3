/* About the least that a clean test program does. */
#include <stdio.h>

int main(void)
{
	puts("ok");
	return 0;
}
