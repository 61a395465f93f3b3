#include "tool/render/html/report.h"

#include "tool/render/html/assets.h"
#include "tool/render/html/findings.h"
#include "tool/render/html/memory.h"
#include "tool/render/html/page.h"
#include "tool/render/html/processes.h"
#include "tool/render/html/timeline.h"
#include "tool/render/html/usage.h"
#include "tool/render/json/report.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_losses.h"

/* Looking at the whole profile opens more files than the report did, and may find them changed. */
static void add_later_notices(json_t *notices, const struct report *report)
{
	const GPtrArray *all = symbols_notices(report->input.model->symbols);

	for (unsigned i = 0; i < all->len; i++)
		if (!g_ptr_array_find_with_equal_func(report->notices, all->pdata[i], g_str_equal, NULL))
			json_array_append_new(notices, json_values_text(all->pdata[i]));
}

/* The findings become cards instead. */
static json_t *report_without_findings(const struct report *whole)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	struct report report = *whole;

	report.leaks = report.errors = report.resources = report.crashes = report.objects = none;

	json_t *document = json_report(&report);

	json_object_del(document, "scope_instances");
	json_object_del(document, "memory");
	return document;
}

static bool has_fatal_crash(const struct report *report)
{
	for (unsigned i = 0; i < report->crashes->len; i++)
		if (report_crash_is_fatal(report, report->crashes->pdata[i]))
			return true;
	return false;
}

/* The lists whose findings fail the run, whether or not they have cards. */
static json_t *failing_lists(const struct report *report)
{
	const struct {
		const char *list;
		bool fails;
	} reasons[] = {
		{ "crashes", has_fatal_crash(report) }, { "errors", report->errors_fail || report->closes_fail },
		{ "leaks", report->leaks_fail },        { "resources", report->resources_fail },
		{ "objects", report->objects_fail },    { "peak", report->peak_fails },
	};
	json_t *lists = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
		if (reasons[i].fails)
			json_array_append_new(lists, json_string(reasons[i].list));
	return lists;
}

static json_t *failing_kinds(const struct report *report)
{
	json_t *kinds = json_array();

	for (int kind = 0; kind < LEAK_KINDS; kind++)
		if (report->leaks_fail && report->options->fail_on & 1U << kind && report->totals.kinds[kind].blocks)
			json_array_append_new(kinds, json_string(leak_kind_names[kind]));
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		if (report->charged_resources[kind])
			json_array_append_new(kinds, json_string(resource_kind_names[kind]));
	return kinds;
}

static json_t *profiles_value(struct html_writer *writer, struct html_flame *flame)
{
	const GPtrArray *profiles = writer->report->input.model->profile->breakdown->profiles;
	json_t *list = json_array();

	for (unsigned i = 0; i < profiles->len; i++) {
		const struct process_profile *profile = profiles->pdata[i];
		json_t *value = json_object();

		SET(value, "process", html_processes_position(writer->processes, profile->process));
		SET(value, "duration", json_values_count(profile->process->record.duration));
		SET(value, "sites", html_flame_sites(flame, profile->sites));
		SET(value, "moments", html_timeline_moments(profile));
		SET(value, "growth", html_timeline_growth(writer, flame, profile));
		json_array_append_new(list, value);
	}
	return list;
}

static json_t *document_of(const struct report *report)
{
	const struct model *model = report->input.model;
	const struct process *command = report->input.command;
	g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct html_writer writer = { report, html_stacks_new(), html_processes_new(model), json_object(), ids };
	struct html_flame *flame = html_flame_new(model);
	json_t *document = report_without_findings(report);

	SET(document, "command", command ? json_values_take_text(describe_command(command)) : json_string(""));
	SET(document, "explain", json_values_take_text(describe_explain_command(report)));
	SET(document, "headline", json_string(report->headline.text));
	SET(document, "failing_lists", failing_lists(report));
	SET(document, "failing_kinds", failing_kinds(report));
	SET(document, "sample", json_values_count(report->sample));
	SET(document, "max_peak", json_values_count(report->options->max_peak));
	html_findings_add(&writer);
	html_usage_add_peak(&writer);
	SET(document, "retention", html_usage_add_retention(&writer));
	SET(document, "resident", html_memory_add(&writer, model, NULL));
	html_memory_add_resources(&writer, model);
	SET(document, "lists", writer.lists);
	SET(document, "profiles", profiles_value(&writer, flame));
	SET(document, "flame", html_flame_finish(flame));
	html_stacks_finish(writer.stacks, document);
	html_processes_free(writer.processes);
	add_later_notices(json_object_get(document, "notices"), report);
	return document;
}

void render_html(FILE *out, const void *report)
{
	html_page_write(out, html_script, document_of(report));
}
