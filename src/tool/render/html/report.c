#include "tool/render/html/report.h"

#include "tool/model/breakdown.h"
#include "tool/render/html/assets.h"
#include "tool/render/html/flame.h"
#include "tool/render/json/report.h"
#include "tool/render/json/usage.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/source.h"
#include "tool/render/shared/xml.h"

#include <string.h>

/* These bound the file. The flame graph and the totals are whole in any case. */
enum { FINDING_LIMIT = 500, SITE_LIMIT = 100, ROOT_LIMIT = 8, PATH_LIMIT = 5, QUOTED_FRAMES = 4 };

/* Adds what people need beyond the JSON report's fields. Frames are shared, so each is done once. */
static void annotate_stack(json_t *frames, const struct stack *stack)
{
	const struct frame *own = stack ? stack_own_frame(stack) : NULL;
	unsigned quoted = 0;

	for (unsigned i = 0; own && i < json_array_size(frames); i++) {
		const struct frame *frame = stack->frames[i];
		json_t *value = json_array_get(frames, i);

		if (!frame->system && quoted++ < QUOTED_FRAMES && !json_object_get(value, "source"))
			SET(value, "source", json_values_take_text(source_line(frame)));
		if (json_object_get(value, "place"))
			continue;
		SET(value, "name", json_values_take_text(describe_function(frame, true)));
		SET(value, "place", json_values_take_text(describe_place(frame)));
		SET(value, "system", json_boolean(frame->system && !own->system));
	}
}

static void annotate_findings(json_t *document, const struct report *report)
{
	for (unsigned i = 0; i < report->leaks->len; i++) {
		const struct leak *leak = report->leaks->pdata[i];
		json_t *value = json_array_get(json_object_get(document, "leaks"), i);

		SET(value, "origin", json_values_take_text(describe_origin(leak->stack)));
		SET(value, "fails", json_boolean(report_leak_fails(report, leak)));
		annotate_stack(json_object_get(value, "stack"), leak->stack);
	}
	for (unsigned i = 0; i < report->errors->len; i++) {
		const struct error_finding *finding = report->errors->pdata[i];
		json_t *value = json_array_get(json_object_get(document, "errors"), i);

		annotate_stack(json_object_get(value, "stack"), finding->stack);
		annotate_stack(json_object_get(json_object_get(value, "block"), "allocated"), finding->allocated);
		annotate_stack(json_object_get(json_object_get(value, "block"), "freed"), finding->freed);
	}
	for (unsigned i = 0; i < report->resources->len; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];
		json_t *value = json_array_get(json_object_get(document, "resources"), i);

		SET(value, "origin", json_values_take_text(describe_origin(finding->stack)));
		SET(value, "summary", json_string(describe_resource_amount(finding->kind, finding->amount).text));
		SET(value, "fails", json_boolean(report_resource_fails(report, finding)));
		annotate_stack(json_object_get(value, "stack"), finding->stack);
	}
	for (unsigned i = 0; i < report->crashes->len; i++)
		annotate_stack(json_object_get(json_array_get(json_object_get(document, "crashes"), i), "stack"),
			       ((struct crash_finding *)report->crashes->pdata[i])->stack);
}

static json_t *retention_value(const struct model *model)
{
	struct retention *retention = retention_new(model);
	json_t *value =
		json_usage_retention(retention, (struct retention_limits){ ROOT_LIMIT, SITE_LIMIT, PATH_LIMIT });
	json_t *sites = json_object_get(value, "sites");

	for (unsigned i = 0; i < json_array_size(sites); i++)
		annotate_stack(json_object_get(json_array_get(sites, i), "stack"),
			       ((struct retention_site *)retention->sites->pdata[i])->stack);
	for (unsigned i = 0; i < json_array_size(json_object_get(value, "mappings")); i++)
		annotate_stack(json_object_get(json_array_get(json_object_get(value, "mappings"), i), "stack"),
			       ((struct retention_mapping *)retention->mappings->pdata[i])->stack);
	retention_free(retention);
	return value;
}

static json_t *timeline_value(const struct profile *whole)
{
	const GPtrArray *profiles = whole->breakdown->profiles;
	const struct process_profile *profile = profiles->len ? profiles->pdata[0] : NULL;
	json_t *moments = json_array();

	for (unsigned i = 0; profile && i < profile->timeline->len; i++) {
		const struct trace_moment *moment = &g_array_index(profile->timeline, struct trace_moment, i);

		json_array_append_new(moments, json_pack("{s:o, s:o, s:o}", "time", json_values_count(moment->time),
							 "bytes", json_values_count(moment->live.bytes), "blocks",
							 json_values_count(moment->live.blocks)));
	}
	return json_pack("{s:i, s:o}", "pid", profile ? profile->process->pid : 0, "moments", moments);
}

enum { RANKS = 4 };

/* What fails the gate comes first, and an indirect leak after its cause. */
static int rank_of(const struct report *report, const struct leak *leak)
{
	return 2 * !report_leak_fails(report, leak) + (leak->kind != LEAK_DEFINITE);
}

static GPtrArray *leaks_to_list(const struct report *report)
{
	GPtrArray *leaks = g_ptr_array_new();

	for (int rank = 0; rank < RANKS; rank++)
		for (unsigned i = 0; i < report->leaks->len && leaks->len < FINDING_LIMIT; i++)
			if (rank_of(report, report->leaks->pdata[i]) == rank)
				g_ptr_array_add(leaks, report->leaks->pdata[i]);
	return leaks;
}

/* Looking at the whole profile opens more files than the report did, and may find them changed. */
static void add_later_notices(json_t *notices, const struct report *report)
{
	const GPtrArray *all = symbols_notices(report->input.model->symbols);

	for (unsigned i = 0; i < all->len; i++)
		if (!g_ptr_array_find_with_equal_func(report->notices, all->pdata[i], g_str_equal, NULL))
			json_array_append_new(notices, json_values_text(all->pdata[i]));
}

static GPtrArray *first_findings(const GPtrArray *all)
{
	GPtrArray *findings = g_ptr_array_new();

	for (unsigned i = 0; i < MIN(all->len, FINDING_LIMIT); i++)
		g_ptr_array_add(findings, all->pdata[i]);
	return findings;
}

static json_t *document_of(const struct report *whole)
{
	const struct model *model = whole->input.model;
	const struct process *command = whole->input.command;
	g_autoptr(GPtrArray) leaks = leaks_to_list(whole);
	g_autoptr(GPtrArray) errors = first_findings(whole->errors);
	g_autoptr(GPtrArray) resources = first_findings(whole->resources);
	struct report report = *whole;

	report.resources = resources;
	report.leaks = leaks;
	report.errors = errors;

	json_t *document = json_report(&report);

	annotate_findings(document, &report);
	json_object_del(document, "scope_instances");
	SET(document, "command", command ? json_values_take_text(describe_command(command)) : json_string(""));
	SET(document, "leak_count", json_values_count(whole->leaks->len));
	SET(document, "error_count", json_values_count(whole->errors->len));
	SET(document, "resource_count", json_values_count(whole->resources->len));
	SET(document, "headline", json_string(whole->headline.text));
	SET(document, "flame", html_flame(model));
	SET(document, "timeline", timeline_value(model->profile));
	SET(document, "retention", retention_value(model));
	add_later_notices(json_object_get(document, "notices"), whole);
	return document;
}

/* A '<' can only stand in a string, where this escape means the same; so nothing can end the script element. */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	return 0;
}

static char *policy_hash(const unsigned char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	size_t size = sizeof digest;

	g_checksum_update(checksum, text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* The policy lets the page run its own script and styles, and load nothing. */
void render_html(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autofree char *script_hash = policy_hash(html_script);
	g_autofree char *styles_hash = policy_hash(html_styles);
	const char *verdict = report->headline.text;
	g_autofree char *reason = xml_escape(report->reason);
	json_t *document = document_of(report);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" "
		"content=\"default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
		"<title>leaktrace</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<noscript><h1>%s</h1><p>%s</p><p>The rest of this report needs JavaScript.</p></noscript>\n"
		"<script type=\"application/json\" id=\"report\">",
		script_hash, styles_hash, (const char *)html_styles, verdict, reason);
	json_dump_callback(document, write_escaped, out, JSON_COMPACT);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", (const char *)html_script);
	json_decref(document);
}
