/* Test frameworks are recognised by the variables that they read. */
#include "runtime/frameworks/frameworks.h"
#include "runtime/interpose/python.h"
#include "runtime/os/symbols.h"

#include <stdlib.h>
#include <string.h>

static const volatile void *const volatile own_address = &own_address;

/*
 * Before 2.76, GLib cuts small objects from pages of its own, which hides them. And it leaves stale pointers in its
 * arrays. The environment itself stays as it is.
 */
static NOINLINE char *default_for_glib(const char *name)
{
	return strcmp(name, "G_SLICE") == 0 ? "always-malloc" : strcmp(name, "G_DEBUG") == 0 ? "gc-friendly" : NULL;
}

EXPORT char *getenv(const char *name)
{
	/* Another library's IFUNC resolver may call before this one is relocated. libc has no environment then either.
	 */
	if (unlikely(own_address != &own_address))
		return NULL;
	if (unlikely(*name == 'G' || *name == 'C'))
		frameworks_note_variable(name, THIS_CALLER());
	char *value = NEXT(getenv)(name);

	if (unlikely(*name == 'P'))
		return python_read_variable(name, value, THIS_CALLER().pc);
	return likely(value || *name != 'G') ? value : default_for_glib(name);
}
