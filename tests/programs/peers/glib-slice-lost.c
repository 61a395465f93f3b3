// what: Twenty dropped GObjects are definite leaks, though GLib before 2.76 carves them from its own slabs unless G_SLICE=always-malloc or Valgrind is seen.
// build: -l:libgobject-2.0.so.0
// needs: system-libraries
// expect: definite=20/480
// stack: g_object_new < drop < main
#include <stdio.h>

unsigned long g_object_get_type(void);
void *g_object_new(unsigned long type, const char *first_property, ...);

__attribute__((noinline)) static void drop(void)
{
	void *volatile object = g_object_new(g_object_get_type(), NULL);
	object = NULL;
}

int main(void)
{
	for (int i = 0; i < 20; i++)
		drop();
	puts("ok");
}
