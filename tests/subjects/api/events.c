/* What makes the event log hard to write: many rows, no descriptors, exec. */
#include "cases.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

CASE(churning)
{
	for (long i = 0; i < count; i++)
		churn((size_t)i % 200 + 1);
	printf("%d\n", dup(0));
}

CASE(without_descriptors)
{
	int last = 0;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	for (int descriptor; (descriptor = dup(0)) >= 0;)
		last = descriptor;
	churning();
	while (last > 2)
		close(last--);
}

CASE(ending_without_descriptors)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	while (dup(0) >= 0)
		;
	churn(1);
	leaktrace_check();
	churn(2);
}

CASE(replacing_itself)
{
	churn(12345);
	execl("/bin/true", "true", NULL);
}
