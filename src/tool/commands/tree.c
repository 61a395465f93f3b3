/* `leaktrace tree`: the calling-context tree of saved traces, on standard output. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/measures.h"
#include "tool/commands/pipeline.h"
#include "tool/render/profile/folded.h"
#include "tool/render/text/tree.h"

const struct flag tree_flags[] = {
	{ "measure", "NAME",
	  "What to add up: leaked, live, peak, allocated (the default), allocations or short-lived; or the "
	  "descriptors, streams, mappings, threads or children that were left behind." },
	{ "inverted", NULL, "Start from the allocating functions, with their callers below them." },
	{ "per-thread", NULL, "Print one tree for each thread." },
	{ "lines", NULL, "Keep the source lines of a function apart." },
	{ "folded", NULL, "Print folded stacks, for flame graph tools." },
	{ "min-percent", "PERCENT",
	  "Sum up the branches that are smaller than this (default 0.5; 0 with --detail all)." },
	{ NULL },
};

struct settings {
	struct tree_request request;
	double min_percent;
	bool per_thread, folded;
};

static bool parse_percent(const char *text, double *percent, GError **error)
{
	char *end = NULL;

	*percent = g_ascii_strtod(text, &end);
	return (end != text && (!*end || g_str_equal(end, "%")) && *percent >= 0 && *percent <= 100) ||
	       message_fail(error, "--min-percent: '%.40s' is not a number from 0 to 100", text);
}

static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	const char *percent = invocation_flag(invocation, "min-percent");

	*settings = (struct settings){ .request = { .measure = MEASURE_ALLOCATED,
						    .inverted = invocation_flag(invocation, "inverted") != NULL,
						    .by_line = invocation_flag(invocation, "lines") != NULL },
				       .min_percent = invocation->options.detail == DETAIL_ALL ? 0 : 0.5,
				       .per_thread = invocation_flag(invocation, "per-thread") != NULL,
				       .folded = invocation_flag(invocation, "folded") != NULL };
	if (settings->folded && (settings->per_thread || settings->request.by_line))
		return message_fail(error, "folded stacks have no place for --per-thread or --lines");
	return measures_parse(invocation, &settings->request.measure, error) &&
	       (!percent || parse_percent(percent, &settings->min_percent, error));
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
	if (settings->folded)
		folded_print(page->out, tree);
	else if (!thread || tree->root->total > 0)
		text_tree_print(page, tree, &request, settings->min_percent);
	tree_free(tree);
}

static void print_trees(const struct model *model, const struct settings *settings)
{
	struct page page = page_for_standard_output();
	const GPtrArray *threads = model->profile->threads;

	for (unsigned i = 0; settings->per_thread && i < threads->len; i++)
		print_tree(&page, model, settings, threads->pdata[i]);
	if (!page.written)
		print_tree(&page, model, settings, NULL);
	measures_print_notices(model);
}

int command_tree(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct settings settings;
	struct pipeline *pipeline =
		parse_settings(invocation, &settings, &error) ? pipeline_load(invocation, &error) : NULL;

	if (!pipeline)
		return message_refuse(error);
	if (measures_check(pipeline_model(pipeline), settings.request.measure, false, &error))
		print_trees(pipeline_model(pipeline), &settings);
	pipeline_free(pipeline);
	return error ? message_refuse(error) : 0;
}
