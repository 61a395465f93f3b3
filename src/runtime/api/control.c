#include "runtime/api/control.h"

#include "runtime/api/exports.h"
#include "runtime/interpose/start.h"
#include "runtime/os/process.h"
#include "runtime/record/context.h"

/* Counts each start and end of a pause of the process, so it is odd during one. It orders nothing else. */
static _Atomic uint64_t pause_number;

bool control_is_paused(struct thread *self)
{
	const struct annotations *annotations = self->annotations;
	uint64_t number = LOAD_RELAXED(&pause_number);

	if (!annotations)
		return number & 1;
	return annotations->pauses || (number & 1 && annotations->exempt_from != number);
}

static void watch_allocations(void)
{
	if (LOAD_RELAXED(&context_hooks.is_paused) && LOAD_RELAXED(&context_is_special))
		return;
	context_hooks.is_paused = control_is_paused;
	context_is_special = true;
}

void control_start(void)
{
	if (!settings.enabled)
		leaktrace_disable();
}

void control_conclude(const struct findings *findings)
{
	if (!settings.enabled && pause_number == 1 && findings->ending != ENDING_RUNNING &&
	    !findings->summary.allocated.blocks)
		process_add_notice("nothing was tracked: ENABLED is off, and leaktrace_enable() was never called");
}

int leaktrace_is_present(void)
{
	return 1;
}

void leaktrace_disable(void)
{
	start_if_needed();
	watch_allocations();
	pause_number |= 1;
}

void leaktrace_enable(void)
{
	start_if_needed();
	for (uint64_t number = pause_number;
	     number & 1 && !atomic_compare_exchange_weak(&pause_number, &number, number + 1);)
		;
}

void leaktrace_disable_thread(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (!self)
		return;
	watch_allocations();
	self->annotations->pauses++;
	section_leave();
}

static void enable_thread(bool may_exempt)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (!self)
		return;
	if (self->annotations->pauses)
		self->annotations->pauses--;
	else if (may_exempt)
		self->annotations->exempt_from = pause_number;
	section_leave();
}

void leaktrace_enable_thread(void)
{
	enable_thread(true);
}

void control_end_thread_pause(void)
{
	enable_thread(false);
}

int leaktrace_is_enabled(void)
{
	start_if_needed();
	return local.thread ? !control_is_paused(local.thread) : !(pause_number & 1);
}
