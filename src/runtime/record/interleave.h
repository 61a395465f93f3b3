/* Puts the thread's Python frames into a site's stack, each where the evaluation loop that runs it stands. */
#pragma once

#include "runtime/record/thread.h"

/* `site` is the caller's native one, which is returned if no Python code is running. Call inside a section. */
context_id interleave_python(struct thread *self, context_id site, struct caller caller);
