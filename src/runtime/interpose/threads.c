/* The wrappers of the thread functions. */
#include "runtime/os/symbols.h"
#include "runtime/output/event_log.h"

#include <pthread.h>

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
	int error = NEXT(pthread_setname_np)(thread, name);

	event_log_note_renaming();
	return error;
}
