/* A library whose one function allocates, through a function that NAME names. */
#include <stdlib.h>

#ifndef ROOM
#define ROOM 8 /* in its frame */
#endif

__attribute__((noipa)) void *NAME(void)
{
	volatile char room[ROOM];
	void *block = malloc(1000);

	return room[0] = 0, block;
}

void *make(void)
{
	void *volatile block = NAME();

	return block;
}
