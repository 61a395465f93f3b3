/* The calls for guarded buffers. They work whether or not GUARD is set. */
#include "runtime/base/lifecycle.h"
#include "runtime/blocks/guards.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/public_types.h"
#include "runtime/engine/signals.h"

#include <errno.h>

static struct thread *enter_with_guards(uintptr_t sp)
{
	struct thread *self = engine_enter(sp);

	if (self) {
		guards_enable();
		signals_examine_faults();
		signals_lend_stack(self);
	}
	return self;
}

void *leaktrace_guarded_alloc(size_t size, size_t alignment)
{
	struct request request = { FUNCTION_GUARDED_ALLOC, size, alignment ? alignment : _Alignof(max_align_t) };
	struct caller caller = THIS_CALLER();
	struct thread *self = is_power_of_two(request.alignment) ? enter_with_guards(caller.sp) : NULL;

	if (!self) {
		errno = is_power_of_two(request.alignment) ? ENOMEM : EINVAL;
		return NULL;
	}
	context_id site = context_of_allocation(self, request.function, caller, size);
	void *buffer = blocks_allocate_guarded(&self->blocks, &request, site);

	engine_record_allocation(self, buffer, size, site);
	section_leave();
	return buffer;
}

void leaktrace_guarded_free(void *buffer)
{
	engine_release(buffer, FUNCTION_FREE, 0);
}

size_t leaktrace_guard_size(void)
{
	lifecycle_start_if_needed();
	return guards_size();
}

int leaktrace_guard_protect(void *buffer, size_t size)
{
	struct caller caller = THIS_CALLER();
	struct thread *self = buffer ? enter_with_guards(caller.sp) : NULL;

	if (!self)
		return buffer ? ENOMEM : EINVAL;
	int error = guards_protect((struct block_history){ (uintptr_t)buffer, size,
							   context_of_stack(self, FUNCTION_GUARDED_ALLOC, caller),
							   .allocated_tid = self->facts.tid });

	section_leave();
	return error;
}

int leaktrace_guard_unprotect(void *buffer, size_t size)
{
	lifecycle_start_if_needed();
	if (!SECTION_ENTER())
		return EAGAIN;
	int error = guards_unprotect(buffer, size);

	section_leave();
	return error;
}
