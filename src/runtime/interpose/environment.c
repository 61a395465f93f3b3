/* Test frameworks are recognised by the variables that they read. */
#include "runtime/frameworks/frameworks.h"
#include "runtime/os/symbols.h"

#include <stdlib.h>

static const volatile void *const volatile own_address = &own_address;

EXPORT char *getenv(const char *name)
{
	/* Another library's IFUNC resolver may call before this one is relocated. libc has no environment then either.
	 */
	if (unlikely(own_address != &own_address))
		return NULL;
	if (unlikely(*name == 'G' || *name == 'C'))
		frameworks_note_variable(name, THIS_CALLER());
	return NEXT(getenv)(name);
}
