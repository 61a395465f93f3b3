/* leaktrace explain: a run, and then further ones that find out where each leak was lost. */
#include "tool/base/message.h"
#include "tool/commands/commands.h"
#include "tool/commands/run.h"
#include "tool/explain/explainer.h"

static bool go_on(void *explainer, struct pipeline *pipeline, const struct trial_setup *setup, GError **error)
{
	/* An address that is used again soon would make a dangling pointer look like a holder. */
	char *variables[] = { OPTION_PREFIX "QUARANTINE", "16M", NULL };
	struct trial_setup own = *setup;

	own.program.variables = variables;
	return explainer_run(explainer, pipeline_report(pipeline), &own, error);
}

int command_explain(const struct invocation *invocation)
{
	if (invocation->options.sample) {
		message_print("explain needs every stack, so it cannot be used with SAMPLE");
		return STATUS_UNCHECKED;
	}
	struct explainer *explainer = explainer_new();
	int status = run_with_follow_up(
		invocation,
		&(struct run_follow_up){ PURPOSE_EXPLAIN, { explainer_observe, explainer }, go_on, explainer });

	explainer_free(explainer);
	return status;
}
