#include "runtime/api/annotations.h"

#include "runtime/interpose/calls.h"
#include "runtime/os/memory.h"

struct annotations *annotations_of(struct thread *thread)
{
	if (unlikely(!thread->annotations))
		thread->annotations = memory_keep(sizeof *thread->annotations);
	return thread->annotations;
}

struct thread *annotations_enter(uintptr_t sp)
{
	struct thread *self = calls_enter(sp);

	if (!self || annotations_of(self))
		return self;
	section_leave();
	return NULL;
}
