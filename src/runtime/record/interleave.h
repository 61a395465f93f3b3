/* Puts the thread's Python frames into a site's stack, each in place of the evaluation loop that runs it. */
#pragma once

#include "runtime/record/thread.h"

/* Makes the site, and remembers it under `key`. */
context_id interleave_slowly(struct thread *self, context_id site, uint64_t key, struct caller caller);

/* `site` is the caller's native one, which is returned if no Python code is running. Call inside a section. */
ALWAYS_INLINE context_id interleave_python(struct thread *self, context_id site, struct caller caller)
{
	uint64_t digest = python_stack_digest(), key = (digest + 2UL * site) | 1;
	context_id known = digest ? (context_id)map_get(&self->python_cache, key) : site;

	return likely(known) ? known : interleave_slowly(self, site, key, caller);
}
