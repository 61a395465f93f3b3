/* Runs the command again, as often as it takes to learn where each leak of the first run was lost. */
#pragma once

#include "tool/gate/report.h"
#include "tool/model/merge.h"
#include "tool/run/trial.h"

struct inquiry;

struct inquiry *inquiry_new(void);
void inquiry_free(struct inquiry *inquiry);

/* A trace_observer, for the traces of the first run. */
void inquiry_observe(void *inquiry, const struct trace_view *view);

/* Gives each definite leak of the report its entry in the model's `losses`. */
bool inquiry_run(struct inquiry *inquiry, const struct report *report, const struct trial_setup *setup, GError **error);
