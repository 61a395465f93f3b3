#include "runtime/explain/returns.h"

#include "runtime/base/memory.h"
#include "runtime/os/local.h"
#include "runtime/os/probes.h"
#include "runtime/os/system.h"
#include "runtime/unwind/modules.h"

static struct vector waits;
/* By slot. An entry stays, because a call that seems to be gone may only have been set aside by a coroutine library. */
static struct map real_addresses;

static any_word *slot_of(const struct wait *wait)
{
	return (any_word *)wait->slot;
}

static void remove_wait(struct wait *wait)
{
	*wait = ((struct wait *)waits.items)[--waits.count];
}

/* Only the thread's own stack is certain to stay mapped, and generated code may look at its return addresses. */
static bool add_wait(const struct thread *self, struct wait wanted)
{
	wanted.thread = &local;
	wanted.tid = self->facts.tid;
	wanted.slot = probes_return_slot(wanted.cfa);
	if (!probes_on_return || !range_holds(self->usable_stack, wanted.slot) ||
	    (wanted.address && wanted.address != *slot_of(&wanted)))
		return false;
	wanted.address = *slot_of(&wanted);

	struct wait *wait = modules_at(wanted.address) && map_put(&real_addresses, wanted.slot, wanted.address)
				    ? VECTOR_PUSH(&waits, struct wait)
				    : NULL;

	if (wait)
		*wait = wanted;
	return wait;
}

bool returns_wait_for(struct thread *self, struct subject *subject, const struct registers *frame,
		      const struct registers *caller)
{
	return !caller->interrupted &&
	       add_wait(self, (struct wait){ subject, .address = caller->pc, .sp = frame->value[REGISTER_SP],
					     .cfa = caller->value[REGISTER_SP] });
}

bool returns_pause_step_log(struct thread *self, struct subject *subject)
{
	return add_wait(self, (struct wait){ subject, .cfa = subject->step_log.skipped_cfa, .ends_pause = true });
}

/* Only its own thread may touch a wait's slot, and so take it off the list. */
void returns_cancel(const struct subject *subject)
{
	VECTOR_EACH (struct wait, wait, &waits)
		if (!subject || wait->subject == subject)
			wait->subject = NULL;
}

/* A call that ended in a jump to the wrapper has its slot just below `sp`. */
static bool is_gone(const struct thread *self, const struct wait *wait, uintptr_t sp)
{
	return !range_holds(self->walk.stack, wait->slot) || (range_holds(self->walk.stack, sp) && wait->cfa < sp) ||
	       *slot_of(wait) != (uintptr_t)probes_trampoline;
}

void returns_restore(struct thread *self, uintptr_t sp, void (*unwound)(const struct wait *wait))
{
	for (size_t i = waits.count; i--;) {
		struct wait *wait = (struct wait *)waits.items + i;

		if (wait->thread != &local || !is_gone(self, wait, sp))
			continue;
		if (wait->subject)
			unwound(wait);
		remove_wait(wait);
	}
	VECTOR_EACH (struct wait, wait, &waits)
		if (wait->thread == &local)
			*slot_of(wait) = wait->address;
}

void returns_divert(void)
{
	for (size_t i = waits.count; i--;) {
		struct wait *wait = (struct wait *)waits.items + i;

		if (wait->thread == &local && wait->subject)
			*slot_of(wait) = (uintptr_t)probes_trampoline;
		else if (wait->thread == &local)
			remove_wait(wait);
	}
}

bool returns_thread_has_ended(const struct subject *subject)
{
	VECTOR_EACH (struct wait, wait, &waits)
		if (wait->subject == subject && !wait->ends_pause && !system_thread_exists(wait->tid))
			return true;
	return false;
}

uintptr_t returns_real_address(uintptr_t cfa)
{
	return map_get(&real_addresses, probes_return_slot(cfa));
}

bool returns_take(uintptr_t cfa, struct wait *taken)
{
	VECTOR_EACH (struct wait, wait, &waits) {
		if (wait->thread == &local && wait->cfa == cfa && wait->subject) {
			*taken = *wait;
			remove_wait(wait);
			return true;
		}
	}
	return false;
}
