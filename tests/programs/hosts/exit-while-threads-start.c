// what: The program ends while its threads keep starting, allocating and ending.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

static void *brief(void *unused)
{
	churn(200);
	return NULL;
}

static void *breed(void *unused)
{
	for (;;)
		pthread_join(start_thread(brief), NULL);
}

int main(void)
{
	lose_block();
	for (int i = 0; i < 4; i++)
		start_thread(breed);
	for (int i = 0; i < 50; i++)
		pthread_join(start_thread(brief), NULL);
	puts("ok");
	return 0;
}
