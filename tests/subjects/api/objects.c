/* Objects and handles, also from several threads. */
#include "cases.h"

#include <pthread.h>
#include <stdio.h>

static NOINLINE void open_connection(const void *connection)
{
	leaktrace_object_created("connection", connection, 10);
}

CASE(objects)
{
	static char connections[5];

	for (int i = 0; i < 5; i++)
		open_connection(&connections[i]);
	for (int i = 0; i < 3; i++)
		leaktrace_object_destroyed("connection", &connections[i]);
	leaktrace_handle_created("file", 0, 0);
	leaktrace_handle_destroyed("file", 0);
	leaktrace_disable_thread();
	leaktrace_handle_created("file", 1, 0);
	leaktrace_handle_created("file", 2, 0);
	leaktrace_enable_thread();
	leaktrace_handle_destroyed("file", 1);
}

CASE(misusing_objects)
{
	leaktrace_handle_created("file", 3, 0);
	leaktrace_handle_created("file", 3, 0);
	leaktrace_handle_destroyed("file", 3);
	leaktrace_handle_destroyed("file", 3);
	leaktrace_object_destroyed("file", NULL);
}

static void *work(void *number)
{
	char name[16];

	snprintf(name, sizeof name, "worker-%ld", (long)number);
	pthread_setname_np(pthread_self(), name);
	for (long i = 0; i < count; i++) {
		leaktrace_scope_enter("job", "work");
		leaktrace_handle_created("job", (uint64_t)(i * 4 + (long)number), 1);
		churn((size_t)i % 100 + 1);
		leaktrace_metric_add("jobs", 1);
		leaktrace_handle_destroyed("job", (uint64_t)(i * 4 + (long)number));
		leaktrace_scope_exit("job");
	}
	return NULL;
}

CASE(threads)
{
	pthread_t workers[4];

	for (long i = 0; i < 4; i++)
		pthread_create(&workers[i], NULL, work, (void *)i);
	for (int i = 0; i < 4; i++) {
		printf("%ld", leaktrace_check());
		pthread_join(workers[i], NULL);
	}
}
