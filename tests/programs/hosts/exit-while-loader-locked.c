// what: The program ends while another thread stays inside dl_iterate_phdr, holding the loader's lock.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <link.h>
#include <semaphore.h>

static sem_t inside;

static int linger(struct dl_phdr_info *object, size_t size, void *unused)
{
	churn(200);
	sem_post(&inside);
	for (;;)
		pause();
}

static void *walk(void *unused)
{
	dl_iterate_phdr(linger, NULL);
	return NULL;
}

int main(void)
{
	sem_init(&inside, 0, 0);
	start_thread(walk);
	sem_wait(&inside);
	lose_block();
	puts("ok");
	return 0;
}
