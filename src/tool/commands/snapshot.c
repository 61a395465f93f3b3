/* `leaktrace snapshot` and `check`: a trace of a running process, saved or judged. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/base/output_file.h"
#include "tool/base/pattern.h"
#include "tool/base/rights.h"
#include "tool/commands/measures.h"
#include "tool/commands/output_plan.h"
#include "tool/commands/outputs.h"
#include "tool/commands/pipeline.h"
#include "tool/live/look.h"
#include "tool/render/text/memory.h"

#include <string.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 30 };

#define TIMEOUT_HELP "How long to wait for the process (default 30)."
#define COPY_HELP "Check a copy of the process even if it has a seccomp filter that leaktrace has not read."
#define NO_COPY_HELP "Stop the process for the whole check, rather than check a copy of it."

const struct flag check_flags[] = {
	{ "copy", NULL, COPY_HELP },
	{ "no-copy", NULL, NO_COPY_HELP },
	{ "timeout", "SECONDS", TIMEOUT_HELP },
	{ NULL },
};

const struct flag snapshot_flags[] = {
	{ "no-stop", NULL,
	  "Save only the counters and the resident set, without a leak check. The process notices nothing." },
	{ "copy", NULL, COPY_HELP },
	{ "no-copy", NULL, NO_COPY_HELP },
	{ "timeout", "SECONDS", TIMEOUT_HELP },
	{ NULL },
};

static GByteArray *fetch(const struct invocation *invocation, const struct target *target, GError **error)
{
	struct look_settings settings = { &invocation->options, !invocation_flag(invocation, "no-stop"),
					  DEFAULT_TIMEOUT };

	if (invocation_flag(invocation, "no-copy") && invocation_flag(invocation, "copy")) {
		message_fail(error, "--copy and --no-copy contradict each other; give one of them");
		return NULL;
	}
	if (invocation_flag(invocation, "no-copy"))
		settings.copy = COPY_NEVER;
	else if (invocation_flag(invocation, "copy"))
		settings.copy = COPY_DESPITE_FILTER;
	return measures_parse_count(invocation, "timeout", &settings.seconds, error)
		       ? look_take(target, settings, error)
		       : NULL;
}

/* NAME.PID.1.trace, then NAME.PID.2.trace: no snapshot replaces another. */
static char *next_free_path(const char *directory, const struct target *target)
{
	g_autofree char *name = g_strcanon(g_strdup(target->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_", '_');

	for (unsigned number = 1;; number++) {
		g_autofree char *path = g_strdup_printf("%s%s%s.%d.%u.trace", directory ? directory : "",
							directory ? "/" : "", name, target->pid, number);

		if (access(path, F_OK) != 0)
			return g_steal_pointer(&path);
	}
}

static char *choose_path(const struct invocation *invocation, const struct target *target, GError **error)
{
	WITH_OWN_RIGHTS;
	const struct options *options = &invocation->options;

	if (invocation->operand_count > 1)
		return g_strdup(invocation->operands[1]);
	if (!options->output) {
		if (options->dir)
			g_mkdir_with_parents(options->dir, 0777);
		return next_free_path(options->dir, target);
	}
	if (strchr(options->output, ',') || !outputs_want_traces(options)) {
		message_fail(error,
			     "a snapshot is one .trace file; `leaktrace check --output` writes the other formats");
		return NULL;
	}
	return pattern_expand(options->output, invocation->directory, target->pid, target->name);
}

static bool check_path(const struct invocation *invocation, const char *path, GError **error)
{
	struct output_plan *plan = output_plan_new(invocation);
	g_autofree char *allowed =
		output_plan_path(plan, (struct output){ path, strlen(path), FORMAT_TRACE, .is_literal = true }, error);

	output_plan_free(plan);
	return allowed && output_file_check(path, error);
}

static void write_bytes(FILE *out, const void *data)
{
	const GByteArray *bytes = data;

	fwrite(bytes->data, 1, bytes->len, out);
}

static char *name_of_trace(const struct target *target)
{
	return g_strdup_printf("the trace of process %d", target->pid);
}

/* Standard output has the file's name, for scripts. */
static void print_memory(const struct invocation *invocation, const GByteArray *trace)
{
	g_autofree struct options *options = g_memdup2(&invocation->options, sizeof *options);
	struct page page = { stderr, page_wants_colour(STDERR_FILENO) };
	struct usage_style style;

	options->only = options->skip = NULL;

	struct model *model = model_new(options);
	struct trace_input input = model_input(model, NULL);

	if (measures_parse_style(invocation, &style, NULL) && trace_input_bytes(&input, trace, "the snapshot", NULL))
		text_memory_print(&page, model, style);
	model_free(model);
}

static void save(const struct invocation *invocation, const struct target *target, GError **error)
{
	g_autofree char *path = choose_path(invocation, target, error);
	bool is_piped = path && g_str_equal(path, "-");
	g_autoptr(GByteArray) trace =
		path && (is_piped || check_path(invocation, path, error)) ? fetch(invocation, target, error) : NULL;

	if (trace && is_piped) {
		write_bytes(stdout, trace);
	} else if (trace && output_file_write(path, write_bytes, trace, error)) {
		if (!invocation->options.quiet)
			print_memory(invocation, trace);
		puts(path);
	}
}

int command_snapshot(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct target *target = target_open(invocation->operands[0], &error);

	if (target && invocation->operand_count > 2)
		message_fail(&error, "too many arguments; a snapshot takes one process and one file");
	else if (target)
		save(invocation, target, &error);
	g_clear_pointer(&target, target_free);
	return error ? message_refuse(error) : 0;
}

static bool add_process(struct pipeline *pipeline, const struct invocation *invocation, const char *pid, GError **error)
{
	struct target *target = target_open(pid, error);
	g_autoptr(GByteArray) trace = target ? fetch(invocation, target, error) : NULL;
	g_autofree char *name = trace ? name_of_trace(target) : NULL;
	bool added = trace && pipeline_add_bytes(pipeline, trace, name, error);

	g_clear_pointer(&target, target_free);
	return added;
}

int command_check(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct pipeline *pipeline = pipeline_new(invocation, &error);
	bool ready = pipeline && pipeline_check_outputs(pipeline, &error);

	for (unsigned i = 0; ready && i < invocation->operand_count; i++)
		ready = add_process(pipeline, invocation, invocation->operands[i], &error);
	int status = ready ? pipeline_finish(pipeline) : message_refuse(error);

	g_clear_pointer(&pipeline, pipeline_free);
	return status;
}
