/* With LEAK set, it loses an object with private data and a list. */
#include <gio/gio.h>

static __attribute__((noinline)) void planted(void)
{
	GCancellable *object = g_cancellable_new();
	GList *list = g_list_append(NULL, NULL);

	if (g_getenv("LEAK"))
		return;
	g_object_unref(object);
	g_list_free(list);
	__asm__ volatile("");
}

int main(void)
{
	planted();
	g_object_unref(g_file_new_for_path("/"));
}
