/* The wrappers of the dynamic loader's functions. */
#include "runtime/base/lifecycle.h"
#include "runtime/engine/namespaces.h"
#include "runtime/engine/requests.h"
#include "runtime/os/symbols.h"

#include <dlfcn.h>

/* It ends in a tail call, because the loader takes RUNPATH and $ORIGIN from the caller. */
EXPORT void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	if (nsid == LM_ID_NEWLM)
		namespaces_expect();
	return NEXT(dlmopen)(nsid, file, mode);
}

/*
 * glibc takes the signal for itself when it starts the first thread, and then asks the loader for that thread's TLS.
 * Unlike pthread_create, this call is also made for the threads of timers, asynchronous I/O and name lookups. The
 * wrapper ends in a tail call, so that it is in no stack.
 */
EXPORT void *_dl_allocate_tls(void *descriptor);
void *_dl_allocate_tls(void *descriptor)
{
	lifecycle_start_if_needed();
	requests_listen();
	return NEXT(_dl_allocate_tls)(descriptor);
}
