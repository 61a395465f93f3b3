/* `leaktrace tree`: the calling-context tree of saved traces, on standard output. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/pipeline.h"
#include "tool/render/text_tree.h"

#include <stdlib.h>
#include <unistd.h>

const struct flag tree_flags[] = {
	{ "measure", "NAME",
	  "What to add up: leaked, live, peak, allocated (the default), allocations or short-lived." },
	{ "inverted", NULL, "Start from the allocating functions, with their callers below them." },
	{ "per-thread", NULL, "Print one tree for each thread." },
	{ "lines", NULL, "Keep the source lines of a function apart." },
	{ "min-percent", "PERCENT",
	  "Sum up the branches that are smaller than this (default 0.5; 0 with --detail all)." },
	{ NULL },
};

struct settings {
	struct tree_request request;
	double min_percent;
	bool per_thread;
};

static bool parse_measure(const char *name, enum measure *measure, GError **error)
{
	g_autofree char *word = g_strstrip(g_strdelimit(g_ascii_strdown(name, -1), "_", '-'));
	g_autoptr(GString) names = g_string_new(NULL);

	for (*measure = 0; *measure < MEASURES; ++*measure) {
		if (g_str_equal(word, measure_table[*measure].name))
			return true;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", measure_table[*measure].name);
	}
	return message_fail(error, "--measure: '%.40s' is not one of %s", name, names->str);
}

static bool parse_percent(const char *text, double *percent, GError **error)
{
	char *end = NULL;

	*percent = g_ascii_strtod(text, &end);
	return (end != text && (!*end || g_str_equal(end, "%")) && *percent >= 0 && *percent <= 100) ||
	       message_fail(error, "--min-percent: '%.40s' is not a number from 0 to 100", text);
}

static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	const char *measure = invocation_flag(invocation, "measure"),
		   *percent = invocation_flag(invocation, "min-percent");

	*settings = (struct settings){ .request = { .measure = MEASURE_ALLOCATED,
						    .inverted = invocation_flag(invocation, "inverted") != NULL,
						    .by_line = invocation_flag(invocation, "lines") != NULL },
				       .min_percent = invocation->options.detail == DETAIL_ALL ? 0 : 0.5,
				       .per_thread = invocation_flag(invocation, "per-thread") != NULL };
	return (!measure || parse_measure(measure, &settings->request.measure, error)) &&
	       (!percent || parse_percent(percent, &settings->min_percent, error));
}

/* Fails if a trace lacks the measure, rather than printing a tree that looks empty. */
static bool check_traces(const struct model *model, enum measure measure, GError **error)
{
	bool sampled = false;

	for (unsigned i = 0; i < model->processes->len; i++) {
		const struct process *process = model->processes->pdata[i];

		if (!process_is_gated(process))
			continue;
		if (measure == MEASURE_LEAKED && process->state != PROCESS_CHECKED)
			return message_fail(error, "the trace of %s (pid %d) holds no leak check",
					    process_name(process), process->pid);
		if (measure != MEASURE_LEAKED && !(process->record.flags & PROCESS_PROFILE))
			return message_fail(error,
					    "the trace of %s (pid %d) holds no profile; record it with --profile",
					    process_name(process), process->pid);
		sampled |= process->record.sample != 0;
	}
	if (sampled)
		message_print("note: stacks were sampled, so these figures are estimates");
	return true;
}

static void print_tree(struct page *page, const struct model *model, const struct settings *settings,
		       const struct thread *thread)
{
	struct tree_request request = settings->request;

	request.thread = thread;

	struct tree *tree = tree_new(model, &request);

	page_gap(page);
	if (thread && tree->root->total > 0)
		page_print(page, STYLE_BOLD, "thread %d (%s): ", thread->tid, thread->name);
	if (!thread || tree->root->total > 0)
		text_tree_print(page, tree, &request, settings->min_percent);
	tree_free(tree);
}

static void print_trees(const struct model *model, const struct settings *settings)
{
	struct page page = { .out = stdout, .colour = page_wants_colour(STDOUT_FILENO) };
	const GPtrArray *threads = model->profile->threads, *notices = symbols_notices(model->symbols);

	for (unsigned i = 0; settings->per_thread && i < threads->len; i++)
		print_tree(&page, model, settings, threads->pdata[i]);
	if (!page.written)
		print_tree(&page, model, settings, NULL);
	for (unsigned i = 0; i < notices->len; i++)
		message_print("note: %s", (char *)notices->pdata[i]);
}

int command_tree(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct settings settings;
	struct pipeline *pipeline =
		parse_settings(invocation, &settings, &error) ? pipeline_load(invocation, &error) : NULL;

	if (!pipeline)
		return message_refuse(error);
	if (check_traces(pipeline_model(pipeline), settings.request.measure, &error))
		print_trees(pipeline_model(pipeline), &settings);
	pipeline_free(pipeline);
	return error ? message_refuse(error) : 0;
}
