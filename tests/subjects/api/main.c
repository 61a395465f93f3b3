#include "cases.h"

#include <pthread.h>
#include <string.h>

void *volatile kept, *volatile passing;
long count = 1;

static struct named_case *cases;

void add_case(struct named_case *added)
{
	added->next = cases;
	cases = added;
}

NOINLINE void lose(size_t size)
{
	passing = malloc(size);
	passing = NULL;
}

NOINLINE void churn(size_t size)
{
	void *volatile own = malloc(size); /* not a global: several threads run this at once */

	free(own);
	own = NULL;
}

void on_thread(void *(*function)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, NULL);
	pthread_join(thread, NULL);
}

void *lose_40(void *unused)
{
	lose(40);
	return NULL;
}

int main(int argc, char **argv)
{
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (const struct named_case *one = cases; argc > 1 && one; one = one->next) {
		if (strcmp(argv[1], one->name) == 0) {
			one->run();
			return 0;
		}
	}
	return 2;
}
