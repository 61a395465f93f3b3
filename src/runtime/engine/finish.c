#include "runtime/engine/finish.h"

#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/check.h"
#include "runtime/engine/injection.h"
#include "runtime/explain/explain.h"
#include "runtime/os/kept_file.h"
#include "runtime/os/system.h"
#include "runtime/output/file_limits.h"
#include "runtime/output/journal.h"
#include "runtime/output/launcher.h"
#include "runtime/output/live_file.h"
#include "runtime/output/plain_report.h"
#include "runtime/output/standard_error.h"
#include "runtime/record/thread.h"
#include "runtime/unwind/step.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

static struct trace_summary allocator_figures;
static bool avoids_allocator;
/* What the process ends with under `run` if its check is cut short. */
static _Atomic int own_status = STATUS_UNCHECKED;

void finish_without_check(void)
{
	static const char message[] =
		"leaktrace: UNCHECKED: the thread that ran the check was killed, probably by a seccomp filter\n";

	if (process.run_directory)
		journal_note_failure(process.pid, process.executable, -EPERM);
	else
		system_write(standard_error_find(), message, sizeof message - 1);
	system_exit(process.run_directory ? own_status : STATUS_UNCHECKED);
}

static void leave_trace_for_run(const struct findings *findings)
{
	/* Making, reading and deleting a file takes longer than a short process's whole check. */
	if (!findings->profile && check_write_to((struct trace_sink){ journal_add_whole_trace }, findings) == 0)
		return;
	int error = check_write_file(process.run_directory, true, findings);

	if (error == -EMFILE || error == -EFBIG) {
		file_limits_lift();
		error = check_write_file(process.run_directory, true, findings);
	}
	if (!error)
		journal_note_finished();
	else if (kept_file_descriptor() < 0 ||
		 check_write_to((struct trace_sink){ journal_add_to_trace }, findings) != 0 ||
		 journal_note_finished() != 0)
		journal_note_failure(process.pid, process.executable, error);
}

static bool has_something_to_list(const struct findings *findings, const struct gate_figures *figures)
{
	for (int kind = 0; kind < LEAK_KINDS; kind++)
		if ((options_shown(&settings) | FINDING_DEFINITE | FINDING_POSSIBLE) >> kind & 1 &&
		    figures->totals[kind].blocks)
			return true;
	return figures->has_errors || figures->has_bad_closes || figures->resources || findings->has_annotations ||
	       findings->summary.unguarded || process_notice(0) || settings.baseline || settings.suppressions ||
	       settings.detail == DETAIL_ALL;
}

static bool has_something_to_render(const struct findings *findings)
{
	struct gate_figures figures = findings_figures(findings);
	struct gate_result result = gate_decide(&settings, settings.fail_on, &figures);

	return result.verdict != VERDICT_PASS || process_unchecked_reason() || settings.output ||
	       findings->crash.signal || injection_has_happened() ||
	       (!settings.quiet && (result.charged.blocks || has_something_to_list(findings, &figures)));
}

static enum judgement render(const struct findings *findings)
{
	int trace = (int)SYSCALL(SYS_memfd_create, "leaktrace", MFD_CLOEXEC), status = LAUNCH_FAILED;

	if (trace >= 0 && check_write(trace, findings) == 0 && SYSCALL(SYS_lseek, trace, 0, SEEK_SET) == 0)
		status = launcher_run("_judge", trace, standard_error_find());
	if (status == JUDGEMENT_PASS || status == JUDGEMENT_FAIL || status == JUDGEMENT_UNCHECKED)
		return status;
	process_remove_older_reports();
	return plain_report_all(standard_error_find(), findings);
}

static void keep_trace(const struct findings *findings)
{
	static char reason[PATH_MAX + 256] BULKY;
	struct text text = TEXT_OVER(reason);
	int error = check_write_file(settings.dir, false, findings);

	if (error) {
		text_format(&text, "its trace could not be written to %s: %s", settings.dir, system_error_text(error));
		process_give_up(reason);
	}
}

static void deliver(struct findings *findings, void *judgement)
{
	if (process.run_directory)
		return leave_trace_for_run(findings);
	if (settings.dir || has_something_to_render(findings))
		file_limits_lift();
	if (settings.dir)
		keep_trace(findings);
	if (has_something_to_render(findings))
		*(enum judgement *)judgement = render(findings);
	else if (!settings.quiet)
		plain_report_clean(standard_error_find(), findings);
}

void finish_avoid_allocator(void)
{
	avoids_allocator = true;
}

/* Programs call exit from handlers, and the signal may have found the thread in free, which is in no section. */
void finish_prepare(void)
{
	if (process_is_current() && !process_unchecked_reason() && !avoids_allocator &&
	    !step_may_be_in_signal_handler() && SECTION_ENTER()) {
		blocks_read_statistics(&allocator_figures, thread_all_cached_bytes());
		section_leave();
	}
}

int finish_process(enum trace_ending ending, int status, const struct snapshot *own)
{
	struct findings findings = { .ending = ending,
				     .status = status,
				     .profile = options_need_profile(&settings),
				     .summary = allocator_figures };
	enum judgement judgement = JUDGEMENT_PASS;

	if (process.is_secure)
		return status;
	findings.retention.with_reachable =
		findings.profile || (options_shown(&settings) | settings.fail_on) & FINDING_REACHABLE;
	findings.retention.on_definite = explain_is_on ? explain_note_lost : NULL;
	if (process_is_current()) {
		own_status = ending == ENDING_EXIT ? status : STATUS_UNCHECKED;
		injection_note_exit(ending == ENDING_EXIT ? own : NULL);
		check_run(&findings, own, deliver, &judgement);
		injection_finish();
	}
	live_file_remove();
	if (judgement == JUDGEMENT_UNCHECKED)
		return STATUS_UNCHECKED;
	return judgement == JUDGEMENT_FAIL && settings.exit_code ? (int)settings.exit_code : status;
}
