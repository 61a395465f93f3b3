/* `leaktrace events`: filters an event log, and prints a summary of what is left, or its rows. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/events/filter.h"
#include "tool/events/origins.h"
#include "tool/events/print.h"

#include <unistd.h>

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

/* What can be summarised by, and filtered by where a flag has the same name. */
static const struct facet {
	const char *name;
	enum log_column column;
} facets[] = { { "thread", COLUMN_THREAD },  { "scope", COLUMN_SCOPE }, { "type", COLUMN_TYPE },
	       { "tag", COLUMN_TAG },        { "pid", COLUMN_PID },     { "tid", COLUMN_TID },
	       { "context", COLUMN_CONTEXT } };

struct query {
	struct filter filter;
	struct summary *summary; /* NULL to print rows */
	struct origins *origins; /* or NULL */
	bool has_printed, on_terminal;
};

static void print_header_once(struct query *query)
{
	if (!query->has_printed)
		fputs(EVENT_LOG_HEADER, stdout);
	query->has_printed = true;
}

static void take_entry(struct log_entry *entry, void *data)
{
	struct query *query = data;

	if (!filter_matches(&query->filter, entry))
		return;
	if (query->origins)
		origins_name_context(query->origins, entry);
	if (query->summary)
		return summary_add(query->summary, entry);
	print_header_once(query);
	log_write(stdout, entry, query->on_terminal);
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
	struct query query = { .summary = invocation_flag(invocation, "rows") ? NULL : summary,
			       .on_terminal = isatty(STDOUT_FILENO) };

	if (!query.summary && (wants_json || invocation_flag(invocation, "by")))
		return message_fail(error, "--rows prints no summary, so it cannot go with --json or --by");
	for (size_t i = 0; i < G_N_ELEMENTS(facets); i++)
		query.filter.globs[facets[i].column] = invocation_flag(invocation, facets[i].name);
	if (!parse_events(invocation_flag(invocation, "event"), &query.filter.events, error) ||
	    !parse_groupings(invocation_flag(invocation, "by"), summary, error))
		return false;
	if (!read_logs(invocation, &query, error))
		return false;
	if (!query.summary)
		print_header_once(&query);
	else if (wants_json)
		print_summary_as_json(summary);
	else
		print_summary_as_text(summary, invocation->options.detail);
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
