/* endurance threads|allocations COUNT: does one thing COUNT times, and prints its peak resident memory in KiB. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AT_ONCE = 4 };

__attribute__((noipa)) static void churn(size_t size)
{
	void *volatile block = malloc(size);

	free(block);
}

static void *work(void *unused)
{
	churn(24);
	churn(200);
	return NULL;
}

static void run_threads(long count)
{
	pthread_t threads[AT_ONCE];

	for (long done = 0; done < count; done += AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++)
			assert(pthread_create(&threads[i], NULL, work, NULL) == 0);
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
}

/* getrusage() would include the peak of whatever process this one was before exec. */
static void print_peak(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];

	assert(status);
	while (fgets(line, sizeof line, status))
		if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
			printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
	fclose(status);
}

int main(int argc, char **argv)
{
	assert(argc == 3);
	long count = strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "threads") == 0)
		run_threads(count);
	else
		for (long done = 0; done < count; done += 2)
			work(NULL);
	print_peak();
	return 0;
}
