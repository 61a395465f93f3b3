#include "tool/render/valgrind/xml.h"

#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/xml.h"
#include "tool/render/valgrind/records.h"

#include <inttypes.h>
#include <string.h>

static void write_frame(FILE *out, const struct frame *frame)
{
	fputs("    <frame>\n", out);
	xml_element(out, 3, "ip", "0x%" PRIX64, frame->offset);
	if (frame->module)
		xml_element(out, 3, "obj", "%s", frame->module->path);
	if (frame->function)
		xml_element(out, 3, "fn", "%s", frame->function);
	if (frame->file) {
		g_autofree char *directory = g_path_get_dirname(frame->file);
		g_autofree char *name = g_path_get_basename(frame->file);

		xml_element(out, 3, "dir", "%s", directory);
		xml_element(out, 3, "file", "%s", name);
	}
	if (frame->line)
		xml_element(out, 3, "line", "%u", frame->line);
	fputs("    </frame>\n", out);
}

static void write_stack(FILE *out, const struct stack *stack)
{
	fputs("  <stack>\n", out);
	if (!stack || stack->heap_function || !stack->count)
		write_frame(out, &(struct frame){ .function = stack ? stack->heap_function : NULL });
	for (unsigned i = 0; stack && i < stack->count; i++)
		write_frame(out, stack->frames[i]);
	fputs("  </stack>\n", out);
}

/* The same entry as in the log, line by line and then whole. */
static void write_suppression(FILE *out, const char *entry)
{
	g_auto(GStrv) lines = g_strsplit(entry, "\n", -1);

	if (*entry != '{')
		return;
	fputs("  <suppression>\n", out);
	for (char **line = lines + 1; *line && **line != '}'; line++) {
		const char *text = g_strstrip(*line);
		bool is_frame = line > lines + 2 && (g_str_has_prefix(text, "fun:") || g_str_has_prefix(text, "obj:"));

		fputs(is_frame ? "    <sframe>\n" : "", out);
		if (is_frame)
			xml_element(out, 3, *text == 'f' ? "fun" : "obj", "%s", text + strlen("fun:"));
		else
			xml_element(out, 2,
				    line == lines + 1   ? "sname"
				    : line == lines + 2 ? "skind"
							: "skaux",
				    "%s", text);
		fputs(is_frame ? "    </sframe>\n" : "", out);
	}
	xml_element(out, 2, "rawtext", "%s", entry);
	fputs("  </suppression>\n", out);
}

static void write_record(FILE *out, const struct report *report, const struct valgrind_record *record, unsigned unique)
{
	fputs("<error>\n", out);
	xml_element(out, 1, "unique", "0x%x", unique);
	xml_element(out, 1, "tid", "1");
	xml_element(out, 1, "kind", "%s", record->kind);
	if (valgrind_descriptor(record) >= 0)
		xml_element(out, 1, "fd", "%d", valgrind_descriptor(record));
	if (record->resource && !record->resource->record.family && *record->resource->detail == '/')
		xml_element(out, 1, "path", "%s", record->resource->detail);
	if (record->leak) {
		fputs("  <xwhat>\n", out);
		xml_element(out, 2, "text", "%s", record->what);
		xml_element(out, 2, "leakedbytes", "%" PRIu64, record->leak->amount.bytes + record->leak->held.bytes);
		xml_element(out, 2, "leakedblocks", "%" PRIu64, record->leak->amount.blocks);
		fputs("  </xwhat>\n", out);
	} else {
		xml_element(out, 1, "what", "%s", record->what);
	}
	write_stack(out, record->stack);
	for (size_t i = 0; i < G_N_ELEMENTS(record->details) && record->details[i].what; i++) {
		xml_element(out, 1, "auxwhat", "%s", record->details[i].what);
		if (record->details[i].stack)
			write_stack(out, record->details[i].stack);
	}
	if (report->options->gen_suppressions) {
		g_autofree char *entry = valgrind_suppression(report, record);

		write_suppression(out, entry);
	}
	fputs("</error>\n", out);
}

static void write_crash(FILE *out, const struct crash_finding *finding)
{
	const struct trace_crash *crash = &finding->first->record;

	fputs("<fatal_signal>\n", out);
	xml_element(out, 1, "tid", "1");
	xml_element(out, 1, "signo", "%d", crash->signal);
	xml_element(out, 1, "signame", "%s", describe_signal(crash->signal).text);
	xml_element(out, 1, "sicode", "%d", crash->code);
	if (describe_crash_cause(crash)) {
		xml_element(out, 1, "event", "%s", describe_crash_cause(crash));
		xml_element(out, 1, "siaddr", "0x%" PRIX64, crash->address);
	}
	write_stack(out, finding->stack);
	fputs("</fatal_signal>\n", out);
}

static void write_opening(FILE *out, const struct report *report, const struct process *process)
{
	/* Version 5 adds the errors about descriptors. */
	fprintf(out,
		"<?xml version=\"1.0\"?>\n<valgrindoutput>\n<protocolversion>%d</protocolversion>\n"
		"<protocoltool>memcheck</protocoltool>\n<preamble>\n",
		report->tracked & FINDING_DESCRIPTORS ? 5 : 4);
	xml_element(out, 1, "line", "leaktrace " LEAKTRACE_VERSION);
	xml_element(out, 1, "line", "%s: %s", verdict_names[report->verdict], report->reason);
	fprintf(out, "</preamble>\n<pid>%d</pid>\n<ppid>%d</ppid>\n<tool>memcheck</tool>\n", process ? process->pid : 0,
		process ? process->parent : 0);
	if (report->input.user_comment)
		xml_element(out, 0, "usercomment", "%s", report->input.user_comment);
	fputs("<args>\n  <vargv>\n    <exe>leaktrace</exe>\n  </vargv>\n  <argv>\n", out);
	xml_element(out, 2, "exe", "%s", process ? process->command[0] : "");
	for (size_t i = 1; process && process->command[i]; i++)
		xml_element(out, 2, "arg", "%s", process->command[i]);
	fputs("  </argv>\n</args>\n", out);
}

static void write_status(FILE *out, const char *state, uint64_t nanoseconds)
{
	uint64_t seconds = nanoseconds / 1000000000;

	fputs("<status>\n", out);
	xml_element(out, 1, "state", "%s", state);
	xml_element(out, 1, "time", "%02" PRIu64 ":%02u:%02u:%02u.%03u", seconds / 86400,
		    (unsigned)(seconds / 3600 % 24), (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60),
		    (unsigned)(nanoseconds / 1000000 % 1000));
	fputs("</status>\n", out);
}

static void write_counts(FILE *out, const struct report *report)
{
	fputs("<errorcounts>\n", out);
	for (unsigned i = 0; i < report->errors->len; i++)
		fprintf(out, "  <pair>\n    <count>%" PRIu64 "</count>\n    <unique>0x%x</unique>\n  </pair>\n",
			((struct error_finding *)report->errors->pdata[i])->count, i);
	fputs("</errorcounts>\n<suppcounts>\n", out);
	for (unsigned i = 0; i < report->used_suppressions->len; i++) {
		const struct suppression_use *use = report->used_suppressions->pdata[i];

		fputs("  <pair>\n", out);
		xml_element(out, 2, "count", "%" PRIu64, use->errors + use->resources + use->amount.blocks);
		xml_element(out, 2, "name", "%s", use->entry->name);
		fputs("  </pair>\n", out);
	}
	fputs("</suppcounts>\n", out);
}

void render_valgrind_xml(FILE *out, const void *data)
{
	const struct report *report = data;
	const struct process *process = report->input.command;
	g_autoptr(GPtrArray) records = valgrind_records(report);

	write_opening(out, report, process);
	write_status(out, "RUNNING", 0);
	for (unsigned i = 0; i < report->errors->len; i++)
		write_record(out, report, records->pdata[i], i);
	for (unsigned i = 0; i < report->crashes->len; i++)
		write_crash(out, report->crashes->pdata[i]);
	write_status(out, "FINISHED", process ? process->record.duration : 0);
	for (unsigned i = report->errors->len; i < records->len; i++)
		write_record(out, report, records->pdata[i], i);
	write_counts(out, report);
	fputs("</valgrindoutput>\n", out);
}
