#include "runtime/report/findings.h"

#include "runtime/os/fault.h"
#include "runtime/os/glibc.h"
#include "runtime/os/pages.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/record/drain.h"
#include "runtime/record/errors.h"
#include "runtime/record/guard_errors.h"
#include "runtime/scan/world.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/step.h"

#include <dlfcn.h>
#include <string.h>

enum { STACK_SIZE = 256 << 10, MAX_INNER_FRAMES = 12 };

struct turn {
	struct findings *findings;
	const struct standpoint *own;
	void (*use)(struct findings *findings, void *data);
	void *data;
};

struct findings_hooks findings_hooks;

static struct local *_Atomic gatherer;
/* A thread's own stack may be nearly full; and what the check leaves on this one is in no root. */
static char stack[STACK_SIZE] BULKY;

static bool is_ours(uintptr_t pc)
{
	struct dl_find_object found;

	return _dl_find_object((void *)pc, &found) == 0 &&
	       range_holds((struct range){ (uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end },
			   (uintptr_t)is_ours);
}

/* The frames of exit lie over those of functions that have returned, and their unused slots hold stale pointers. */
struct standpoint findings_standpoint(uintptr_t function)
{
	struct standpoint point = { .vectors = arch_capture_vectors() };

	arch_capture_registers(&point.registers);
	while (is_ours(point.registers.pc - 1) && step_to_caller(&point.registers))
		;
	struct registers outer = point.registers;

	for (int i = 0; function && i < MAX_INNER_FRAMES; i++) {
		bool found = step_function(&outer) == function;

		if (!step_to_caller(&outer))
			break;
		if (found)
			return (struct standpoint){ outer, .vectors = point.vectors };
	}
	return point;
}

static void summarise(struct trace_summary *summary)
{
	for (struct thread *thread = thread_first(); thread; thread = thread->next)
		drain_thread(thread);
	counters_summarise(summary);
	for (const struct thread *thread = thread_first(); thread; thread = thread->next) {
		counters_add_share(&thread->counters, summary);
		summary->shortened_stacks += thread->shortened_stacks;
		summary->verified_stacks += thread->verified_stacks;
	}
}

static void examine(void *data)
{
	const struct turn *turn = data;
	struct findings *findings = turn->findings;

	if (local.thread)
		thread_read_name(local.thread);
	modules_refresh();
	summarise(&findings->summary);
	guard_errors_check_all(&findings->summary);
	if (findings->ending != ENDING_FAULT && !findings->skips_leak_check && !process_unchecked_reason())
		leak_check(turn->own, &findings->holdings);
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		findings->summary.totals[kind] = findings->holdings.totals[kind];
}

static void stop_and_examine(struct turn *turn)
{
	if (!fault_catching_begin())
		return process_give_up(
			"its seccomp filter forbids handling signals, which the check needs; allow rt_sigaction, "
			"rt_sigprocmask and rt_sigreturn");
	pages_begin();
	turn->findings->stopped = world_stop();
	if (turn->findings->stopped && fault_try(examine, turn))
		process_give_up("leaktrace's own records are damaged; the program may have overwritten them");
	pages_end();
	fault_catching_end();
}

static void stop_and_use(void *data)
{
	struct turn *turn = data;
	struct findings *findings = turn->findings;

	stop_and_examine(turn);
	if (findings_hooks.conclude)
		findings_hooks.conclude(findings);
	turn->use(findings, turn->data);
	if (findings->ending != ENDING_RUNNING)
		return;
	block_table_clear_marks();
	holdings_free(&findings->holdings);
	world_resume();
}

static void in_turn(void (*function)(void *), void *data, bool goes_on)
{
	if (atomic_load(&gatherer) == &local)
		return;
	uint64_t mask = system_set_signal_mask(~SIGNAL_BIT(GLIBC_BROADCAST_SIGNAL));
	uintptr_t section = local.section;

	/* While it waits, this thread must let itself be stopped. The other's turn is bounded, or ends the process. */
	local.section = 0;
	for (struct local *nobody = NULL; !atomic_compare_exchange_strong(&gatherer, &nobody, &local); nobody = NULL) {
		section_leave();
		system_sleep(MILLISECOND);
	}
	system_set_signal_mask(UINT64_MAX);
	local.section = UINTPTR_MAX;
	arch_call_on_stack(function, data, stack + sizeof stack);
	if (!goes_on)
		return;
	local.section = section;
	atomic_store(&gatherer, NULL);
	system_set_signal_mask(mask);
}

void findings_take_turn(void (*function)(void *data), void *data)
{
	in_turn(function, data, true);
}

void findings_gather(struct findings *findings, const struct standpoint *own,
		     void (*use)(struct findings *findings, void *data), void *data)
{
	if (findings_hooks.prepare)
		findings_hooks.prepare(findings);
	in_turn(stop_and_use, &(struct turn){ findings, own, use, data }, findings->ending == ENDING_RUNNING);
}

struct gate_figures findings_figures(const struct findings *findings)
{
	const struct error *errors = NULL;
	struct gate_figures figures = { .peak_bytes = findings->summary.peak.bytes,
					.has_errors = errors_list(&errors),
					.has_objects = findings->has_objects,
					.has_faulted = findings->ending == ENDING_FAULT };

	memcpy(figures.totals, findings->summary.totals, sizeof figures.totals);
	return figures;
}

void findings_restart_in_child(void)
{
	atomic_store(&gatherer, NULL);
	world_restart_in_child();
}
