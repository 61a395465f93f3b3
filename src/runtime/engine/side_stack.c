#include "runtime/engine/side_stack.h"

#include "runtime/base/memory.h"
#include "runtime/os/local.h"

enum { SIDE_STACK_SIZE = 256 << 10 };

/* A thread must not leave the signal stack: another signal would start from its top again. */
static bool must_switch(const struct thread *self, uintptr_t sp)
{
	return self && !range_holds(self->usable_stack, sp) && !range_holds(local.signal_stack, sp) &&
	       sp - (uintptr_t)self->side_stack >= SIDE_STACK_SIZE;
}

void side_stack_call(struct thread *self, void (*function)(void *data), void *data)
{
	if (must_switch(self, (uintptr_t)__builtin_dwarf_cfa()) &&
	    (self->side_stack || (self->side_stack = memory_map(SIDE_STACK_SIZE)))) {
		arch_call_on_stack(function, data, self->side_stack + SIDE_STACK_SIZE);
	} else {
		function(data);
		arch_clear_dead_frames();
	}
}
