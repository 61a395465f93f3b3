/* The wrappers of the dynamic loader's functions. */
#include "runtime/base/lifecycle.h"
#include "runtime/engine/namespaces.h"
#include "runtime/engine/requests.h"
#include "runtime/interpose/resources.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"

#include <dlfcn.h>

/* It ends in a tail call, because the loader takes RUNPATH and $ORIGIN from the caller. */
EXPORT void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	__typeof__(&dlmopen) real = NEXT(dlmopen);

	/* Before glibc 2.34 it is libdl's, which a library may have brought along. */
	if (!real)
		real = symbols_after_loaded(symbols_self(), "dlmopen").address;
	if (nsid == LM_ID_NEWLM)
		namespaces_expect();
	return real ? real(nsid, file, mode) : NULL;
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
	glibc_note_new_thread();
	requests_listen();
	return NEXT(_dl_allocate_tls)(descriptor);
}

/*
 * Before glibc 2.34, libpthread takes the runtime's place as the first library to be initialised. This call ends its
 * initialisation, so the runtime starts here. A libpthread that is loaded later has just taken the signal for itself.
 */
EXPORT void *wrapped_libc_pthread_init(void *generation, void *reclaim, void *functions) __asm__("__libc_pthread_init");
void *wrapped_libc_pthread_init(void *generation, void *reclaim, void *functions)
{
	static void *_Atomic cache;
	__typeof__(&wrapped_libc_pthread_init) real = symbols_cached_next(&cache, "__libc_pthread_init");
	void *result = real(generation, reclaim, functions);

	lifecycle_start_if_needed();
	if (symbols_note_libpthread()) {
		requests_listen();
		resources_start_threads();
	}
	return result;
}
