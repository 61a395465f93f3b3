// what: A System V segment is a root while it is attached, and no longer.
// expect: definite=1/100 reachable>=50000
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>

static void **attach(void)
{
	int segment = shmget(IPC_PRIVATE, 8192, 0600);
	void **memory = shmat(segment, NULL, 0);
	shmctl(segment, IPC_RMID, NULL);
	return memory;
}

int main(void)
{
	void **kept = attach(), **detached = attach();
	kept[1000] = malloc(50000);
	detached[0] = malloc(100);
	shmdt(detached);
	puts("ok");
	return 0;
}
