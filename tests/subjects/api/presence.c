/* Calls that must work with and without the library. */
#include "cases.h"

#include <stdio.h>

CASE(presence)
{
	char *buffer = leaktrace_guarded_alloc(100, 64);

	errno = EDOM;
	leaktrace_scope_enter("scope", NULL);
	leaktrace_scope_exit(NULL);
	printf("%d %d %ld %d", leaktrace_is_present(), leaktrace_is_enabled(), leaktrace_check(),
	       leaktrace_get_statistics().allocations > 0);
	printf(" %d %d\n", errno == EDOM, (uintptr_t)buffer % 64 == 0 && !buffer[99]);
	leaktrace_guarded_free(buffer);
}
