#include "runtime/live/pace.h"

#include "runtime/os/system.h"
#include "runtime/record/drain.h"

/* So many single drains are allowed in each period: about a thousandth of its time. */
enum { PROMPT_DRAINS = 4096, PERIOD = 250 * MILLISECOND };

/* The urgent size while draining promptly. 0 is left to those who need every event at once, and is never changed. */
enum { PROMPT_SIZE = 1 };

static const struct heap_totals *totals; /* set while there is one thread */

/* Relaxed: a lost update only shifts the moment of a switch. */
static _Atomic uint64_t period_end;
static _Atomic uint32_t drains;

static void switch_size(size_t from, size_t to)
{
	if (LOAD_RELAXED(&drain_urgent_size) == from)
		atomic_compare_exchange_strong(&drain_urgent_size, &from, to);
}

static void on_drain(struct thread *thread, struct range batch)
{
	uint64_t now = LOAD_RELAXED(&totals->time);
	uint32_t count = LOAD_RELAXED(&drains);

	(void)thread;
	(void)batch;
	if (now >= LOAD_RELAXED(&period_end)) {
		STORE_RELAXED(&period_end, now + PERIOD);
		STORE_RELAXED(&drains, 0);
		switch_size(URGENT_SIZE, PROMPT_SIZE);
	} else if (count < PROMPT_DRAINS) {
		STORE_RELAXED(&drains, count + 1);
	} else {
		switch_size(PROMPT_SIZE, URGENT_SIZE);
	}
}

void live_pace_start(const struct heap_totals *shared)
{
	totals = shared;
	STORE_RELAXED(&period_end, 0);
	switch_size(URGENT_SIZE, PROMPT_SIZE);
	drain_listen(on_drain);
}
