/* `leaktrace events`: filters an event log, and prints a summary of what is left, or its rows. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/base/wording.h"
#include "tool/events/origins.h"
#include "tool/events/summary.h"
#include "tool/render/columns.h"
#include "tool/render/json_values.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

enum { BRIEF_GROUPS = 20 };

const struct flag events_flags[] = {
	{ "thread", "GLOB", "Only the events of threads with this name or id." },
	{ "scope", "GLOB", "Only those inside a scope with this name or path." },
	{ "type", "GLOB", "Only those of this object type: heap, scope, or the name of a kind or pool." },
	{ "tag", "GLOB", "Only those with this tag." },
	{ "pid", "PID", "Only those of this process." },
	{ "event", "LIST", "Only these events: allocate, free, ignore, create, destroy, enter, exit." },
	{ "by", "LIST",
	  "Summarise by any of thread, scope, type, tag, pid, tid and context (default: the first three)." },
	{ "trace", "FILE", "Name each context after its function and line, from the traces of the same run." },
	{ "rows", NULL, "Print the events themselves, as CSV." },
	{ "json", NULL, "Print the summary as JSON." },
	{ NULL },
};

/* The first five are also filters. */
static const struct facet {
	const char *name;
	enum log_column column;
} facets[] = { { "thread", COLUMN_THREAD },  { "scope", COLUMN_SCOPE }, { "type", COLUMN_TYPE },
	       { "tag", COLUMN_TAG },        { "pid", COLUMN_PID },     { "tid", COLUMN_TID },
	       { "context", COLUMN_CONTEXT } };

enum { FILTERS = 5 };

struct query {
	const char *globs[FILTERS];
	unsigned events;         /* a bit for each that is wanted */
	struct summary *summary; /* NULL to print rows */
	struct origins *origins; /* or NULL */
	bool has_printed;
};

static bool matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

/* Any run of names along the path may match. */
static bool is_inside(const char *glob, const char *path)
{
	size_t length = strlen(glob);

	for (const char *rest = path; rest; rest = strchr(rest, '/'), rest = rest ? rest + 1 : NULL)
		if (fnmatch(glob, rest, FNM_LEADING_DIR) == 0 ||
		    (strncmp(glob, rest, length) == 0 && (!rest[length] || rest[length] == '/')))
			return true;
	return false;
}

static bool passes(const char *glob, enum log_column column, const struct log_entry *entry)
{
	if (column == COLUMN_SCOPE)
		return is_inside(glob, entry->cells[column]);
	return matches(glob, entry->cells[column]) ||
	       (column == COLUMN_THREAD && g_str_equal(glob, entry->cells[COLUMN_TID]));
}

static void print_header_once(struct query *query)
{
	if (!query->has_printed)
		fputs(EVENT_LOG_HEADER, stdout);
	query->has_printed = true;
}

static void take_entry(struct log_entry *entry, void *data)
{
	struct query *query = data;

	if (!(query->events >> entry->event & 1))
		return;
	for (size_t i = 0; i < FILTERS; i++)
		if (query->globs[i] && !passes(query->globs[i], facets[i].column, entry))
			return;
	if (query->origins)
		origins_name_context(query->origins, entry);
	if (query->summary)
		return summary_add(query->summary, entry);
	print_header_once(query);
	log_write(stdout, entry);
}

static bool parse_events(const char *list, unsigned *events, GError **error)
{
	g_auto(GStrv) words = g_strsplit(list ? list : "", ",", -1);

	*events = *words ? 0 : ~0U;
	for (char **word = words; *word; word++) {
		enum log_event event = log_event_named(g_strstrip(*word));

		if (event == LOG_EVENTS)
			return message_fail(
				error,
				"--event: '%.40s' is not one of allocate, free, ignore, create, destroy, enter, exit",
				*word);
		*events |= 1U << event;
	}
	return true;
}

static bool parse_groupings(const char *list, struct summary *summary, GError **error)
{
	g_auto(GStrv) words = g_strsplit(list ? list : "thread,scope,type", ",", -1);

	for (char **word = words; *word; word++) {
		const struct facet *facet = facets;

		while (facet < facets + G_N_ELEMENTS(facets) && g_ascii_strcasecmp(g_strstrip(*word), facet->name) != 0)
			facet++;
		if (facet == facets + G_N_ELEMENTS(facets))
			return message_fail(error,
					    "--by: '%.40s' is not one of thread, scope, type, tag, pid, tid, context",
					    *word);
		summary_group_by(summary, facet->name, facet->column);
	}
	return true;
}

/* A group may free more than it allocates. */
static int64_t balance(uint64_t in, uint64_t out)
{
	return (int64_t)(in - out);
}

static json_t *flow_value(const struct flow *flow, const char *const keys[4])
{
	return json_pack("{s:o, s:o, s:o, s:o, s:I, s:I}", keys[0], json_values_count(flow->in.blocks), keys[1],
			 json_values_count(flow->out.blocks), keys[2], json_values_count(flow->in.bytes), keys[3],
			 json_values_count(flow->out.bytes), "live_blocks",
			 (json_int_t)balance(flow->in.blocks, flow->out.blocks), "live_bytes",
			 (json_int_t)balance(flow->in.bytes, flow->out.bytes));
}

static json_t *tally_value(const struct tally *tally)
{
	static const char *const of_blocks[] = { "allocations", "frees", "bytes_allocated", "bytes_freed" };
	static const char *const of_objects[] = { "created", "destroyed", "bytes_created", "bytes_destroyed" };

	return json_pack("{s:o*, s:o, s:o, s:o, s:o, s:o}", "name", tally->name ? json_values_text(tally->name) : NULL,
			 "events", json_values_count(tally->events), "heap", flow_value(&tally->heap, of_blocks),
			 "pools", flow_value(&tally->pools, of_blocks), "objects",
			 flow_value(&tally->objects, of_objects), "scope_visits",
			 json_values_count(tally->scopes.in.blocks));
}

static void print_json(const struct summary *summary)
{
	json_t *document = tally_value(&summary->all), *by = json_object();

	json_object_set_new(json_object_get(document, "heap"), "peak_bytes", json_values_count(summary->heap_peak));
	json_object_set_new(document, "peak_resident_bytes", json_values_count(summary->resident_peak));
	for (unsigned i = 0; i < summary->groupings->len; i++) {
		const struct grouping *grouping = &g_array_index(summary->groupings, struct grouping, i);
		g_autoptr(GPtrArray) tallies = summary_list(grouping);
		json_t *list = json_array();

		for (unsigned position = 0; position < tallies->len; position++)
			json_array_append_new(list, tally_value(tallies->pdata[position]));
		json_object_set_new(by, grouping->title, list);
	}
	json_object_set_new(document, "by", by);
	json_values_write(stdout, document);
}

static struct columns *new_table(const char *title)
{
	struct columns *table = columns_new(2);

	columns_add_row(table, title, "of", "in", "out", "bytes in", "bytes out", "bytes left", NULL);
	return table;
}

static void add_flow(struct columns *table, const char *name, const char *what, struct flow flow)
{
	bool is_negative = flow.out.bytes > flow.in.bytes;
	g_autofree char *label = g_strconcat("  ", *name ? name : "(none)", NULL);
	g_autofree char *left = g_strconcat(
		is_negative ? "-" : "",
		NUMBER(is_negative ? flow.out.bytes - flow.in.bytes : flow.in.bytes - flow.out.bytes), NULL);

	if (flow.in.blocks || flow.out.blocks)
		columns_add_row(table, label, what, NUMBER(flow.in.blocks), NUMBER(flow.out.blocks),
				NUMBER(flow.in.bytes), NUMBER(flow.out.bytes), left, NULL);
}

static void add_tally(struct columns *table, const char *name, const struct tally *tally)
{
	add_flow(table, name, "heap", tally->heap);
	add_flow(table, name, "pools", tally->pools);
	add_flow(table, name, "objects", tally->objects);
	add_flow(table, name, "scopes", tally->scopes);
}

static void print_grouping(struct page *page, const struct grouping *grouping, bool is_brief)
{
	g_autoptr(GPtrArray) tallies = summary_list(grouping);
	g_autofree char *title = g_strconcat("by ", grouping->title, NULL);
	struct columns *table = new_table(title);
	unsigned shown = is_brief ? MIN(tallies->len, BRIEF_GROUPS) : tallies->len;

	for (unsigned i = 0; i < shown; i++)
		add_tally(table, ((struct tally *)tallies->pdata[i])->name, tallies->pdata[i]);
	columns_finish(table, page);
	if (shown < tallies->len)
		page_line(page, STYLE_DIM, "  ... and %s more (--detail all)", NUMBER(tallies->len - shown));
}

static void print_text(const struct summary *summary, enum detail detail)
{
	struct page page = { .out = stdout, .colour = page_wants_colour(STDOUT_FILENO) };

	page_print(&page, STYLE_BOLD, "%s", COUNT(summary->all.events, "event"));
	if (!summary->all.events)
		return page_end_line(&page);
	struct columns *table = new_table("totals");

	page_line(&page, STYLE_PLAIN, "; the heap peaked at %s, and resident memory at %s",
		  COUNT(summary->heap_peak, "byte"), SIZE(summary->resident_peak));
	add_tally(table, "all", &summary->all);
	columns_finish(table, &page);
	for (unsigned i = 0; detail != DETAIL_TOTALS && i < summary->groupings->len; i++)
		print_grouping(&page, &g_array_index(summary->groupings, struct grouping, i), detail != DETAIL_ALL);
}

static bool read_logs(const struct invocation *invocation, struct query *query, GError **error)
{
	const char *traces = invocation_flag(invocation, "trace");
	bool is_read = !traces || (query->origins = origins_load(traces, &invocation->options, error));

	for (unsigned i = 0; is_read && i < invocation->operand_count; i++)
		is_read = log_read(invocation->operands[i], take_entry, query, error);
	g_clear_pointer(&query->origins, origins_free);
	return is_read;
}

static bool answer(const struct invocation *invocation, struct summary *summary, GError **error)
{
	bool wants_json = invocation_flag(invocation, "json") != NULL;
	struct query query = { .summary = invocation_flag(invocation, "rows") ? NULL : summary };

	if (!query.summary && (wants_json || invocation_flag(invocation, "by")))
		return message_fail(error, "--rows prints no summary, so it cannot go with --json or --by");
	for (size_t i = 0; i < FILTERS; i++)
		query.globs[i] = invocation_flag(invocation, facets[i].name);
	if (!parse_events(invocation_flag(invocation, "event"), &query.events, error) ||
	    !parse_groupings(invocation_flag(invocation, "by"), summary, error))
		return false;
	if (!read_logs(invocation, &query, error))
		return false;
	if (!query.summary)
		print_header_once(&query);
	else if (wants_json)
		print_json(summary);
	else
		print_text(summary, invocation->options.detail);
	return true;
}

int command_events(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct summary *summary = summary_new();
	bool answered = answer(invocation, summary, &error);

	summary_free(summary);
	return answered ? 0 : message_refuse(error);
}
