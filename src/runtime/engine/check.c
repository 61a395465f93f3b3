#include "runtime/engine/check.h"

#include "runtime/base/exclusive.h"
#include "runtime/base/process.h"
#include "runtime/engine/clone.h"
#include "runtime/engine/crash.h"
#include "runtime/engine/drain.h"
#include "runtime/engine/guard_errors.h"
#include "runtime/engine/injection.h"
#include "runtime/engine/inventory.h"
#include "runtime/engine/program_hooks.h"
#include "runtime/engine/scopes.h"
#include "runtime/engine/tracking.h"
#include "runtime/engine/world.h"
#include "runtime/explain/explain.h"
#include "runtime/os/fault.h"
#include "runtime/os/loader.h"
#include "runtime/os/local.h"
#include "runtime/os/pages.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/annotation_records.h"
#include "runtime/output/event_log.h"
#include "runtime/output/trace_writer.h"
#include "runtime/record/pause.h"
#include "runtime/resources/objects.h"
#include "runtime/scan/leak_check.h"
#include "runtime/unwind/step.h"

#include <fcntl.h>
#include <limits.h>

enum { MAX_INNER_FRAMES = 12 };

struct job {
	struct findings *findings;
	const struct snapshot *own;
	void (*use)(struct findings *findings, void *data);
	void *data;
	bool wants_copy;
	enum clone_side side;
};

static bool is_ours(uintptr_t pc)
{
	return loader_find(pc).object == symbols_self();
}

/* The frames of exit lie over those of functions that have returned, and their unused slots hold stale pointers. */
struct snapshot check_snapshot(uintptr_t function)
{
	struct snapshot point = { .vectors = arch_capture_vectors() };

	arch_capture_registers(&point.registers);
	while (is_ours(point.registers.pc - 1) && step_to_caller(&point.registers))
		;
	struct registers outer = point.registers;

	for (int i = 0; function && i < MAX_INNER_FRAMES; i++) {
		bool found = step_function(&outer) == function;

		if (!step_to_caller(&outer))
			break;
		if (found)
			return (struct snapshot){ outer, .vectors = point.vectors };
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

static void settle(void *findings)
{
	if (local.thread)
		thread_read_name(local.thread);
	modules_refresh();
	summarise(&((struct findings *)findings)->summary);
}

static void measure(void *occupancy)
{
	occupancy_measure(occupancy, !process.is_attached);
}

static void examine(void *data)
{
	const struct job *job = data;
	struct findings *findings = job->findings;

	/* The scan would bring pages in. A block that the program has made unreadable only ends this. */
	if (findings->occupancy && fault_try(measure, findings->occupancy))
		findings->occupancy->totals = (struct trace_occupancy){ 0 };
	guard_errors_check_all(&findings->summary);
	if (findings->ending != ENDING_FAULT && !findings->skips_leak_check && !process_unchecked_reason() &&
	    !process.is_attached)
		leak_check(job->own, &findings->retention);
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		findings->summary.totals[kind] = findings->retention.totals[kind];
	if (tracking_judged_kinds & FINDING_MAPPINGS && findings->ending != ENDING_FAULT && !process_unchecked_reason())
		inventory_take_mappings(findings, job->own);
}

static void examine_resources(void *findings)
{
	inventory_take_others(findings);
}

static bool fails_to_list_resources(struct findings *findings)
{
	return tracking_judged_kinds && fault_try(examine_resources, findings);
}

/* What needs the process's own descriptors and children is done first. Returns whether the records are damaged. */
static bool examine_in_copy(struct job *job)
{
	pages_end();
	if (fails_to_list_resources(job->findings))
		return true;
	event_log_conclude(job->findings);
	job->side = clone_start(job->findings->own_descriptors);
	if (job->side == CLONE_ORIGINAL)
		return false;
	pages_begin();
	return fault_try(examine, job);
}

static void stop_and_examine(struct job *job)
{
	if (!fault_catching_begin())
		return process_give_up(
			"its seccomp filter forbids handling signals, which the check needs; allow rt_sigaction, "
			"rt_sigprocmask and rt_sigreturn");
	pages_begin();
	job->findings->stopped = world_stop();
	job->findings->crash = injection_caught_crash();
	if (job->own->crash && !job->findings->crash.signal)
		job->findings->crash = crash_describe(job->own, job->findings->stopped);
	bool is_damaged = job->findings->stopped && fault_try(settle, job->findings);

	if (job->findings->stopped && !is_damaged)
		is_damaged = job->wants_copy ? examine_in_copy(job) : fault_try(examine, job);
	pages_end();
	if (is_damaged || (job->findings->stopped && !job->wants_copy && fails_to_list_resources(job->findings)))
		process_give_up("leaktrace's own records are damaged; the program may have overwritten them");
	fault_catching_end();
}

/* Adds what the program has said through the API. */
static void conclude(struct findings *findings)
{
	if (!findings->stopped)
		return;
	if (pause_has_never_ended() && findings->ending != ENDING_RUNNING && !findings->summary.allocated.blocks)
		process_add_notice("nothing was tracked: ENABLED is off, and leaktrace_enable() was never called");
	findings->has_objects = objects_any_fail();
	findings->has_annotations = objects_any_were_declared();
	scopes_conclude(findings);
}

static void stop_and_use(void *data)
{
	struct job *job = data;
	struct findings *findings = job->findings;

	findings->age = process_age();
	stop_and_examine(job);
	if (job->side == CLONE_NONE)
		event_log_conclude(findings);
	if (job->side != CLONE_ORIGINAL) {
		conclude(findings);
		job->use(findings, job->data);
	}
	if (job->side == CLONE_COPY)
		system_exit(0);
	if (findings->ending != ENDING_RUNNING)
		return;
	if (job->side == CLONE_NONE)
		blocks_clear_marks();
	retention_free(&findings->retention);
	inventory_free(findings);
	world_resume();
}

void check_run(struct findings *findings, const struct snapshot *own,
	       void (*use)(struct findings *findings, void *data), void *data)
{
	struct job job = { findings, own, use, data };

	program_hooks_ask(findings);
	(findings->ending == ENDING_RUNNING ? exclusive_call : exclusive_call_last)(stop_and_use, &job);
}

void check_run_in_copy(struct findings *findings, const struct snapshot *own,
		       void (*use)(struct findings *findings, void *data), void *data)
{
	program_hooks_ask(findings);
	exclusive_call(stop_and_use, &(struct job){ findings, own, use, data, .wants_copy = true });
}

int check_write_to(struct trace_sink sink, const struct findings *findings)
{
	if (trace_writer_begin(sink, findings)) {
		if (findings->has_annotations)
			annotation_records_objects();
		scopes_write();
		annotation_records_allocation_scopes(&findings->retention);
		trace_writer_add_resources(findings);
		explain_write();
		injection_write();
		if (findings->profile)
			event_log_select_stacks();
	}
	return trace_writer_end();
}

int check_write(int descriptor, const struct findings *findings)
{
	return check_write_to((struct trace_sink){ system_write, descriptor }, findings);
}

int check_write_file(const char *directory, bool is_for_run, const struct findings *findings)
{
	char path[PATH_MAX], draft[PATH_MAX];
	struct text path_text = TEXT_OVER(path), draft_text = TEXT_OVER(draft);

	text_format(&path_text, "%s/%d.%lu.trace", directory, process.pid, process.image);
	text_format(&draft_text, "%s.part", path);
	int descriptor = system_open(draft, O_WRONLY | O_CREAT | O_EXCL, is_for_run ? 0644 : 0666);

	if (descriptor < 0)
		return descriptor;
	if (is_for_run)
		SYSCALL(SYS_fchmod, descriptor, 0644);
	int error = check_write(descriptor, findings), closing = (int)SYSCALL(SYS_close, descriptor);

	error = error ? error : closing;
	error = error ? error : (int)SYSCALL(SYS_renameat, AT_FDCWD, draft, AT_FDCWD, path);
	if (error)
		SYSCALL(SYS_unlinkat, AT_FDCWD, draft, 0);
	return error;
}
