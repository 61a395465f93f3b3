/* Runs the command again, as often as it takes to learn where each leak of the first run was lost. */
#pragma once

#include "tool/gate/report.h"
#include "tool/model/merge.h"
#include "tool/run/trial.h"

struct explainer;

struct explainer *explainer_new(void);
void explainer_free(struct explainer *explainer);

/* A trace_observer, for the traces of the first run. */
void explainer_observe(void *explainer, const struct trace_view *view);

/* Gives each definite leak of the report its entry in the model's `losses`. */
bool explainer_run(struct explainer *explainer, const struct report *report, const struct trial_setup *setup,
		   GError **error);
