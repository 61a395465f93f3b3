#include "runtime/record/annotations.h"

#include "runtime/base/memory.h"

struct annotations *annotations_of(struct thread *thread)
{
	if (unlikely(!thread->annotations))
		thread->annotations = memory_keep(sizeof *thread->annotations);
	return thread->annotations;
}
