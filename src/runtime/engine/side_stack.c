#include "runtime/engine/side_stack.h"

#include "runtime/base/memory.h"
#include "runtime/os/local.h"

/* A thread must not leave the signal stack: another signal would start from its top again. */
static bool can_switch(const struct thread *self, uintptr_t sp)
{
	return !range_holds(local.signal_stack, sp) && sp - (uintptr_t)self->side_stack >= SIDE_STACK_SIZE;
}

ALWAYS_INLINE void call(struct thread *self, bool wants_switch, void (*function)(void *data), void *data)
{
	if (wants_switch && can_switch(self, (uintptr_t)__builtin_dwarf_cfa()) &&
	    (self->side_stack || (self->side_stack = memory_map(SIDE_STACK_SIZE)))) {
		arch_call_on_stack(function, data, self->side_stack + SIDE_STACK_SIZE);
	} else {
		function(data);
		arch_clear_dead_frames();
	}
}

void side_stack_call(struct thread *self, void (*function)(void *data), void *data)
{
	call(self, self && !range_holds(self->usable_stack, (uintptr_t)__builtin_dwarf_cfa()), function, data);
}

void side_stack_call_apart(struct thread *self, void (*function)(void *data), void *data)
{
	call(self, self, function, data);
	arch_clear_dead_frames();
}
