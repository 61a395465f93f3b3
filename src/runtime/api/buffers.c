/* Guarded buffers. The fences keep each of these frames on the stack while it is walked. */
#include "runtime/api/exports.h"
#include "runtime/interpose/guarded_buffers.h"
#include "runtime/interpose/start.h"

void *leaktrace_guarded_alloc(size_t size, size_t alignment)
{
	void *buffer = guarded_buffers_allocate(size, alignment, THIS_CALLER());

	SIGNAL_FENCE();
	return buffer;
}

void leaktrace_guarded_free(void *buffer)
{
	guarded_buffers_free(buffer, THIS_CALLER());
	SIGNAL_FENCE();
}

size_t leaktrace_guard_size(void)
{
	start_if_needed();
	return guarded_buffers_guard_size();
}

int leaktrace_guard_protect(void *buffer, size_t size)
{
	int error = guarded_buffers_protect(buffer, size, THIS_CALLER());

	SIGNAL_FENCE();
	return error;
}

int leaktrace_guard_unprotect(void *buffer, size_t size)
{
	start_if_needed();
	return guarded_buffers_unprotect(buffer, size);
}
