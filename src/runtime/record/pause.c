#include "runtime/record/pause.h"

#include "runtime/base/process.h"
#include "runtime/record/annotations.h"

_Atomic bool pause_is_in_use;

/* Counts each start and end of a pause of the process, so it is odd during one. It orders nothing else. */
static _Atomic uint64_t pause_number;

bool pause_applies(const struct thread *self)
{
	const struct annotations *annotations = self ? self->annotations : NULL;
	uint64_t number = LOAD_RELAXED(&pause_number);

	if (!annotations)
		return number & 1;
	return annotations->pauses || (number & 1 && annotations->exempt_from != number);
}

static void take_into_use(void)
{
	if (LOAD_RELAXED(&pause_is_in_use) && LOAD_RELAXED(&frames_are_not_enough))
		return;
	pause_is_in_use = true;
	frames_are_not_enough = true;
}

void pause_start(void)
{
	if (!settings.enabled)
		pause_process();
}

bool pause_has_never_ended(void)
{
	return !settings.enabled && pause_number == 1;
}

void pause_process(void)
{
	take_into_use();
	pause_number |= 1;
}

void pause_resume_process(void)
{
	for (uint64_t number = pause_number;
	     number & 1 && !atomic_compare_exchange_weak(&pause_number, &number, number + 1);)
		;
}

void pause_thread(struct thread *self)
{
	take_into_use();
	self->annotations->pauses++;
}

void pause_resume_thread(struct thread *self, bool may_exempt)
{
	if (self->annotations->pauses)
		self->annotations->pauses--;
	else if (may_exempt)
		self->annotations->exempt_from = pause_number;
}
