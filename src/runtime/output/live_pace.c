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

static void set_urgent_size(size_t size)
{
	if (LOAD_RELAXED(&ring_urgent_size) != size)
		STORE_RELAXED(&ring_urgent_size, size);
}

void live_pace_note_drain(void)
{
	uint32_t count = LOAD_RELAXED(&drains);
	uint64_t now = LOAD_RELAXED(&live_pace_totals->time);

	if (now >= LOAD_RELAXED(&period_end)) {
		STORE_RELAXED(&period_end, now + PERIOD);
		STORE_RELAXED(&drains, 0);
		set_urgent_size(0);
	} else if (count < PROMPT_DRAINS) {
		STORE_RELAXED(&drains, count + 1);
	} else {
		set_urgent_size(URGENT_SIZE);
	}
}

/* The event log needs every event at once anyway. */
void live_pace_start(const struct heap_totals *shared)
{
	live_pace_totals = settings.events ? NULL : shared;
	STORE_RELAXED(&period_end, 0);
	set_urgent_size(0);
}
