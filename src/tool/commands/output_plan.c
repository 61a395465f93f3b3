#include "tool/commands/output_plan.h"

#include "tool/base/kernel.h"
#include "tool/base/message.h"
#include "tool/base/output_file.h"
#include "tool/base/rights.h"
#include "tool/commands/pipeline.h"
#include "tool/run/executable.h"
#include "tool/trace/input.h"

#include <string.h>

#define STANDARD_INPUT "/dev/fd/0"

static void add_output(struct output_plan *plan, const char *name, unsigned format)
{
	struct output output = { name, name ? strlen(name) : 0, format, .is_literal = format == FORMAT_BASELINE };

	if (name)
		g_array_append_val(plan->outputs, output);
}

/* Returns the plan's copy of the path. */
static const char *add_input(struct output_plan *plan, const char *path, const char *role)
{
	struct input input = { g_string_chunk_insert(plan->strings, path), role };

	g_array_append_val(plan->inputs, input);
	plan->files.inputs = (const struct input *)(void *)plan->inputs->data;
	plan->files.input_count = plan->inputs->len;
	return input.path;
}

static void add_command(struct output_plan *plan, char **command)
{
	g_autofree char *found = g_find_program_in_path(command[0]);
	g_autofree char *resolved = executable_resolve(found ? found : command[0]);

	add_input(plan, found ? found : command[0], "the program");
	plan->files.executable = add_input(plan, resolved, "the program");
	plan->files.arguments = command + 1;
}

static void add_traces(struct output_plan *plan, const char *operand)
{
	static const char role[] = "a trace that is being read";
	g_autoptr(GPtrArray) files = trace_input_list_directory(operand);

	add_input(plan, g_str_equal(operand, "-") ? STANDARD_INPUT : operand, role);
	for (unsigned i = 0; files && i < files->len; i++)
		add_input(plan, files->pdata[i], role);
}

struct output_plan *output_plan_new(const struct invocation *invocation)
{
	WITH_OWN_RIGHTS;
	struct output_plan *plan = g_new(struct output_plan, 1);

	*plan = (struct output_plan){ .files = { .call = kernel_call,
						 .options = &invocation->options,
						 .directory = invocation->directory,
						 .executable = "(unknown)" },
				      .outputs = g_array_new(false, false, sizeof(struct output)),
				      .inputs = g_array_new(false, false, sizeof(struct input)),
				      .strings = g_string_chunk_new(PATH_MAX) };
	add_output(plan, invocation->valgrind.log_file, FORMAT_VALGRIND_LOG);
	add_output(plan, invocation->valgrind.xml_file, FORMAT_VALGRIND_XML);
	if (invocation_flag(invocation, FLAG_UPDATE_BASELINE))
		add_output(plan, invocation->options.baseline, FORMAT_BASELINE);
	if (invocation->style & INVOCATION_WRAPS && invocation->operand_count)
		add_command(plan, invocation->operands);
	for (unsigned i = 0; invocation->style & INVOCATION_READS_TRACES && i < invocation->operand_count; i++)
		add_traces(plan, invocation->operands[i]);
	plan->files.outputs = (const struct output *)(void *)plan->outputs->data;
	plan->files.output_count = plan->outputs->len;
	return plan;
}

void output_plan_set_process(struct output_plan *plan, int pid, const char *executable)
{
	plan->files.pid = pid;
	plan->files.executable = add_input(plan, executable, "the program");
}

void output_plan_free(struct output_plan *plan)
{
	g_array_unref(plan->outputs);
	g_array_unref(plan->inputs);
	g_string_chunk_free(plan->strings);
	g_free(plan);
}

char *output_plan_path(const struct output_plan *plan, struct output output, GError **error)
{
	WITH_OWN_RIGHTS;
	char buffer[2 * PATH_MAX];
	struct text text = TEXT_OVER(buffer);

	if (!output_rule_allows(&plan->files, output, &text)) {
		message_fail(error, "%s", buffer);
		return NULL;
	}
	output_rule_expand(&plan->files, output, &text);
	return g_strdup(buffer);
}

static bool check_output(const struct output_plan *plan, struct output output, GError **error)
{
	g_autofree char *path = output_plan_path(plan, output, error);

	/* The event log is opened, not replaced, and shared_log_open() tests that. */
	if (!path || output.format == FORMAT_EVENT_LOG)
		return path != NULL;
	g_autofree char *pattern = g_strndup(output.name, output.length);
	g_autofree char *pattern_directory = g_path_get_dirname(pattern);
	g_autofree char *directory = g_path_get_dirname(path);

	/* A directory named after the process cannot be tried before there is one. */
	return strcmp(directory, pattern_directory) != 0 || output_file_check(path, error);
}

bool output_plan_check(const struct invocation *invocation, GError **error)
{
	struct output_plan *plan = output_plan_new(invocation);
	struct output output;
	bool passes = true;

	for (size_t i = 0; passes && output_rule_list(&plan->files, i, &output); i++)
		if (output.format != FORMAT_EVENT_LOG || invocation->style & INVOCATION_WRAPS)
			passes = check_output(plan, output, error);
	output_plan_free(plan);
	return passes;
}

void output_plan_remove_older(const struct output_plan *plan, struct output output)
{
	WITH_OWN_RIGHTS;

	output_rule_remove_older(&plan->files, output);
}

void output_plan_remove_all_older(const struct invocation *invocation)
{
	struct output_plan *plan = output_plan_new(invocation);
	struct output output;

	/* In `leaktrace report --output saved.trace`, the trace may well have been meant as the operand. */
	for (size_t i = 0; output_rule_list(&plan->files, i, &output); i++)
		if (output.format != FORMAT_TRACE || !(invocation->style & INVOCATION_READS_TRACES))
			output_plan_remove_older(plan, output);
	output_plan_free(plan);
}
