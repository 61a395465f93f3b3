/*
 * A toy server that describes itself with scopes, metrics, objects and a pool. It never closes one connection, and
 * loses one message:
 *
 *	leaktrace run --fail-on definite,objects --events events.csv build/examples/annotated
 *	leaktrace events events.csv
 */
#include <leaktrace.h>
#include <stdio.h>

enum { CLIENTS = 3, MESSAGE_SIZE = 64 };

static struct pool {
	size_t used;
	char messages[CLIENTS][MESSAGE_SIZE];
} pool;

static char *message_new(void)
{
	char *message = pool.messages[pool.used++];

	leaktrace_pool_alloc(&pool, message, MESSAGE_SIZE);
	return message;
}

static void serve(unsigned client)
{
	leaktrace_scope_enter("request", "handler");
	leaktrace_handle_created("connection", client, 0);
	char *message = message_new();

	leaktrace_metric_add("bytes sent", snprintf(message, MESSAGE_SIZE, "hello, client %u", client));
	puts(message);
	if (client != 1) {
		leaktrace_pool_free(&pool, message);
		leaktrace_handle_destroyed("connection", client);
	}
	leaktrace_scope_exit("request");
}

int main(void)
{
	leaktrace_pool_create(&pool, "messages");
	leaktrace_scope_enter("serve", "phase");
	for (unsigned client = 0; client < CLIENTS; client++)
		serve(client);
	leaktrace_scope_exit("serve");
	return 0;
}
