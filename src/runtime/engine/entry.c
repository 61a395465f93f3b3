#include "runtime/engine/entry.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lifecycle.h"
#include "runtime/base/section.h"
#include "runtime/engine/drain.h"
#include "runtime/engine/scopes.h"
#include "runtime/record/annotations.h"
#include "runtime/record/context.h"

/* A finished thread's pauses, tag and scopes do not apply to the next owner of its records. */
static void reset_annotations(struct thread *self)
{
	scopes_inherit(self);
	self->annotations->pauses = 0;
	self->annotations->exempt_from = 0;
	self->annotations->tag = NULL;
}

static NOINLINE struct thread *attach(void)
{
	lock_acquire();
	struct thread *self = thread_find_finished();

	if (self)
		drain_thread(self);
	self = thread_take_over(self);
	lock_release();
	if (self)
		thread_finish_setup(self);
	if (self && self->annotations)
		reset_annotations(self);
	return self;
}

struct thread *engine_thread(void)
{
	ASSERT_IN_SECTION();
	return likely(local.thread) ? local.thread : attach();
}

struct thread *engine_enter(uintptr_t sp)
{
	lifecycle_start_if_needed();
	bool was_in_section = local.section;

	if (!section_enter(sp))
		return NULL;
	struct thread *self = engine_thread();

	if (!self)
		section_leave();
	else if (unlikely(was_in_section))
		context_start_over(self);
	return self;
}

struct thread *engine_enter_annotated(uintptr_t sp)
{
	struct thread *self = engine_enter(sp);

	if (!self || annotations_of(self))
		return self;
	section_leave();
	return NULL;
}

void engine_restart_in_child(void)
{
	struct annotations *annotations = thread_annotations_before_fork();
	struct thread *self = annotations ? engine_thread() : NULL;

	if (self) {
		self->annotations = annotations;
		map_free(&annotations->clones);
	}
}
