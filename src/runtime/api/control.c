/* The calls that pause tracking. */
#include "runtime/base/lifecycle.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/public_types.h"
#include "runtime/record/pause.h"

int leaktrace_is_present(void)
{
	return 1;
}

void leaktrace_disable(void)
{
	lifecycle_start_if_needed();
	pause_process();
}

void leaktrace_enable(void)
{
	lifecycle_start_if_needed();
	pause_resume_process();
}

void leaktrace_disable_thread(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pause_thread(self);
		section_leave();
	}
}

void leaktrace_enable_thread(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		pause_resume_thread(self, true);
		section_leave();
	}
}

int leaktrace_is_enabled(void)
{
	lifecycle_start_if_needed();
	return !pause_applies(local.thread);
}
