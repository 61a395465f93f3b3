#include "runtime/output/plain_report.h"

#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/record/errors.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum { LINE = 4608, MAX_STACKS = 20 };

static void add_size(struct text *text, uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	if (bytes < 1024)
		return text_format(text, "%lu B", bytes);
	while (unit + 1 < COUNT_OF(units) && bytes >> 10 * (unit + 2))
		unit++;
	uint64_t tenths = ((bytes * 10 >> (10 * unit + 9)) + 1) / 2;

	text_format(text, "%lu.%lu %s", tenths / 10, tenths % 10, units[unit]);
}

static void add_count(struct text *text, uint64_t count)
{
	uint64_t scale = 1;

	while (count / scale >= 1000)
		scale *= 1000;
	text_format(text, "%lu", count / scale);
	while ((scale /= 1000))
		text_format(text, ",%lu%lu%lu", count / scale / 100 % 10, count / scale / 10 % 10, count / scale % 10);
}

static void add_name(struct text *text)
{
	const char *name = strrchr(process.executable, '/') + 1;

	text_add_printable(text, name, strlen(name));
}

static void print(int descriptor, struct text *line)
{
	text_add(line, "\n");
	system_write(descriptor, line->data, line->length);
	line->length = 0;
}

void plain_report_clean(int descriptor, const struct findings *findings)
{
	const struct trace_summary *summary = &findings->summary;
	char buffer[LINE];
	struct text line = TEXT_OVER(buffer);

	text_format(&line, "leaktrace: %s: no leaks in ", findings_headline(findings, VERDICT_PASS).text);
	add_name(&line);
	text_add(&line, " (");
	add_count(&line, summary->allocated.blocks);
	text_add(&line, summary->allocated.blocks == 1 ? " allocation, peak " : " allocations, peak ");
	add_size(&line, summary->peak.bytes);
	text_add(&line, ", ");
	add_size(&line, summary->totals[LEAK_REACHABLE].bytes);
	text_add(&line, " still reachable)");
	print(descriptor, &line);
}

static void print_stack(int descriptor, struct text *line, context_id id)
{
	print(descriptor, line);
	for (uint64_t shown = 0; id && shown < settings.depth; id = tree_node(id)->parent) {
		struct trace_frame frame = frames_describe(tree_node(id)->frame);
		const struct module *module = modules_by_id(frame.module);

		if (!module || module->facts.flags & MODULE_LEAKTRACE)
			continue;
		text_format(line, "    #%lu ", shown++);
		text_add_printable(line, module->path, strlen(module->path));
		text_format(line, "+0x%lx", frame.value);
		print(descriptor, line);
	}
}

static void print_findings(int descriptor, struct text *line, const struct findings *findings)
{
	const struct error *errors = NULL;
	size_t error_count = errors_list(&errors), stacks = 0;

	if (findings->crash.signal) {
		text_format(line, "leaktrace: crash: signal %d at 0x%lx", findings->crash.signal,
			    findings->crash.address);
		print_stack(descriptor, line, findings->crash.stack);
	}
	for (size_t i = 0; i < error_count && stacks++ < MAX_STACKS; i++) {
		text_format(line,
			    errors[i].facts.access == ACCESS_CLOSE ? "leaktrace: %s of descriptor %lu"
								   : "leaktrace: %s at 0x%lx",
			    error_kind_names[errors[i].facts.kind], errors[i].facts.address);
		print_stack(descriptor, line,
			    errors[i].facts.stack ? errors[i].facts.stack : errors[i].facts.allocated);
	}
	for (uint32_t kind = 0; kind < LEAK_KINDS; kind++) {
		VECTOR_EACH (struct trace_retention_node, node, &findings->retention.list) {
			if (node->kind != kind || !node->amount.blocks || !(options_shown(&settings) >> kind & 1) ||
			    stacks++ >= MAX_STACKS)
				continue;
			text_format(line, "leaktrace: %s: %lu bytes in %lu blocks", leak_kind_names[kind],
				    node->amount.bytes, node->amount.blocks);
			print_stack(descriptor, line, node->site);
		}
	}
	VECTOR_EACH (struct resource, resource, &findings->resources) {
		const char *description = findings_description(findings, resource);

		if (resource->facts.owner != OWNER_PROGRAM ||
		    !(options_shown(&settings) & FINDING_OF_RESOURCE(resource->facts.kind)) || stacks++ >= MAX_STACKS)
			continue;
		text_format(line, "leaktrace: %s: ", resource_kind_names[resource->facts.kind]);
		text_add_printable(line, description, strlen(description));
		print_stack(descriptor, line, resource->facts.site);
	}
	if (stacks > MAX_STACKS) {
		text_add(line, "leaktrace: and more");
		print(descriptor, line);
	}
}

void plain_report_stacks(int descriptor, const struct findings *findings)
{
	char buffer[LINE];
	struct text line = TEXT_OVER(buffer);

	print_findings(descriptor, &line, findings);
}

void plain_report_stack(int descriptor, const char *caption, context_id site)
{
	char buffer[LINE];
	struct text line = TEXT_OVER(buffer);

	text_add(&line, caption);
	print_stack(descriptor, &line, site);
}

/* The figures at their most lenient: without all that the command might find a reason to leave out. */
static struct gate_figures at_best(struct gate_figures figures, const struct findings *findings)
{
	bool suppresses =
		settings.suppressions || findings->suppressions || findings->suppression_file_text || settings.through;

	if (settings.only || settings.skip)
		return (struct gate_figures){ 0 };
	/* Some of them are the C library's own. */
	figures.totals[LEAK_REACHABLE] = (struct trace_amount){ 0 };
	if (suppresses || settings.baseline)
		memset(figures.totals, 0, sizeof figures.totals);
	figures.has_errors &= !suppresses;
	figures.has_objects &= !suppresses;
	figures.has_bad_closes &= !suppresses;
	figures.resources = suppresses || settings.baseline ? 0 : figures.resources;
	return figures;
}

static const char *reason_not_to_judge(const struct findings *findings, struct gate_figures figures,
				       enum verdict verdict)
{
	struct gate_figures best = at_best(figures, findings);

	if (process_unchecked_reason())
		return process_unchecked_reason();
	if (verdict == VERDICT_UNCHECKED)
		return "a guard fault ended it before its leak check";
	if (settings.output)
		return "OUTPUT needs the leaktrace command";
	if (gate_decide(&settings, settings.fail_on, &best).verdict != verdict)
		return "only the leaktrace command can apply suppressions, BASELINE, ONLY, SKIP and FAIL_ON=reachable";
	return NULL;
}

enum judgement plain_report_all(int descriptor, const struct findings *findings)
{
	struct gate_figures figures = findings_figures(findings);
	struct gate_result result = gate_decide(&settings, settings.fail_on, &figures);
	const char *reason = reason_not_to_judge(findings, figures, result.verdict);
	bool fails = result.verdict == VERDICT_FAIL;
	char buffer[LINE];
	struct text line = TEXT_OVER(buffer);

	if (settings.quiet && !fails && !reason && !findings->crash.signal)
		return JUDGEMENT_PASS;
	if (findings->stopped)
		print_findings(descriptor, &line, findings);
	text_add(
		&line,
		"leaktrace: the leaktrace command could not be run from beside the library, so stacks have no names\n");
	text_format(&line,
		    "leaktrace: %s: ", findings_headline(findings, reason ? VERDICT_UNCHECKED : result.verdict).text);
	add_name(&line);
	if (reason)
		text_format(&line, ": %s", reason);
	else
		text_format(&line, " leaked %lu bytes in %lu blocks%s%s%s%s%s", result.charged.bytes,
			    result.charged.blocks, figures.has_errors ? " and had heap errors" : "",
			    figures.has_bad_closes ? " and closed descriptors that were not open" : "",
			    figures.resources ? " and left resources behind" : "",
			    figures.has_objects ? " and left or misused objects" : "",
			    result.peak_fails ? " and passed MAX_PEAK" : "");
	print(descriptor, &line);
	return reason ? JUDGEMENT_UNCHECKED : fails ? JUDGEMENT_FAIL : JUDGEMENT_PASS;
}
