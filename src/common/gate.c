#include "common/gate.h"

#include <sys/wait.h>

_Static_assert((int)PROCESS_TRACKED == (int)FINDING_RESOURCES, "a trace stores these members of enum finding");

const char *const verdict_titles[VERDICTS] = { "PASS", "FAIL", "UNCHECKED" };

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

/* Each budget counts only if it is set; with neither, one block is too many. */
static bool exceeds_budget(struct trace_amount charged, const struct options *options)
{
	if (!options->max_bytes && !options->max_blocks)
		return charged.blocks || charged.bytes;
	return (options->max_bytes && charged.bytes > options->max_bytes) ||
	       (options->max_blocks && charged.blocks > options->max_blocks);
}

struct gate_result gate_decide(const struct options *options, unsigned fail_on, const struct gate_figures *figures)
{
	struct gate_result result = { .errors_fail = figures->has_errors && fail_on & FINDING_ERRORS,
				      .objects_fail = figures->has_objects && fail_on & FINDING_OBJECTS,
				      .closes_fail = figures->has_bad_closes &&
						     fail_on & (FINDING_ERRORS | FINDING_DESCRIPTORS),
				      .resources_fail = figures->resources & fail_on,
				      .peak_fails = options->max_peak && figures->peak_bytes > options->max_peak };
	struct trace_amount found = { 0 };

	for (int kind = 0; kind < LEAK_KINDS; kind++) {
		if (fail_on >> kind & 1) {
			found.blocks += figures->totals[kind].blocks;
			found.bytes += figures->totals[kind].bytes;
		}
	}
	result.charged = (struct trace_amount){ less(found.blocks, figures->excused.blocks),
						less(found.bytes, figures->excused.bytes) };
	result.leaks_fail = exceeds_budget(result.charged, options);
	if (figures->has_faulted && !result.errors_fail)
		result.verdict = VERDICT_UNCHECKED;
	else if (result.leaks_fail || result.errors_fail || result.objects_fail || result.peak_fails ||
		 result.closes_fail || result.resources_fail)
		result.verdict = VERDICT_FAIL;
	return result;
}

struct headline gate_headline(enum verdict verdict, int wait_status, bool has_crashed)
{
	struct headline headline;
	struct text text = TEXT_OVER(headline.text);

	if (verdict != VERDICT_PASS || (!wait_status && !has_crashed))
		text_add(&text, verdict_titles[verdict]);
	else if (has_crashed)
		text_add(&text, "CRASHED");
	else if (WIFSIGNALED(wait_status))
		text_add(&text, "KILLED");
	else
		text_format(&text, "EXIT %d", WEXITSTATUS(wait_status));
	return headline;
}
