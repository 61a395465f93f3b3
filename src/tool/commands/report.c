/* The commands that only run traces through the pipeline: `report`, `baseline`, `_judge` and `_validate`. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/pipeline.h"

static int conclude(struct pipeline *pipeline, int status, const GError *error)
{
	if (pipeline)
		pipeline_free(pipeline);
	return error ? message_refuse(error) : status;
}

int command_report(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct pipeline *pipeline = pipeline_load(invocation, &error);
	int status = pipeline && pipeline_check_outputs(pipeline, &error) ? pipeline_finish(pipeline) : 0;

	return conclude(pipeline, status, error);
}

int command_baseline(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct pipeline *pipeline = pipeline_load(invocation, &error);

	if (pipeline)
		pipeline_print_baseline(pipeline, stdout, &error);
	return conclude(pipeline, 0, error);
}

int command_judge(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct pipeline *pipeline = pipeline_new(invocation, &error);
	int status = pipeline && pipeline_add_path(pipeline, "-", &error) ? (int)pipeline_judge(pipeline) : 0;

	return conclude(pipeline, status, error);
}

int command_validate(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	struct pipeline *pipeline = pipeline_new(invocation, &error);

	if (pipeline)
		pipeline_check_outputs(pipeline, &error);
	return conclude(pipeline, 0, error);
}
