#include "runtime/output/live_pace.h"

#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/record/counters.h"

/* So many single drains are allowed in each period: about a thousandth of its time. */
enum { PROMPT_DRAINS = 4096, PERIOD = 250 * MILLISECOND };

const struct heap_totals *live_pace_totals;

/* Relaxed: a lost update only shifts the moment of a switch. */
static _Atomic uint64_t period_end;
static _Atomic uint32_t drains;

static void set_prompt(bool is_prompt)
{
	uint64_t mask = is_prompt ? 0 : RING_EVENTS - 1;

	if (LOAD_RELAXED(&ring_due_mask) != mask)
		STORE_RELAXED(&ring_due_mask, mask);
}

void live_pace_note_drain(void)
{
	uint32_t count = LOAD_RELAXED(&drains);
	uint64_t now = LOAD_RELAXED(&live_pace_totals->time);

	if (now >= LOAD_RELAXED(&period_end)) {
		STORE_RELAXED(&period_end, now + PERIOD);
		STORE_RELAXED(&drains, 0);
		set_prompt(true);
	} else if (count < PROMPT_DRAINS) {
		STORE_RELAXED(&drains, count + 1);
	} else {
		set_prompt(false);
	}
}

/* The event log needs every event at once anyway. */
void live_pace_start(const struct heap_totals *shared)
{
	live_pace_totals = settings.events ? NULL : shared;
	STORE_RELAXED(&period_end, 0);
	set_prompt(true);
}
