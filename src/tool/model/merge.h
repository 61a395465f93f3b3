/* Adds the contents of one trace to the model's profile. */
#pragma once

#include "tool/model/model.h"

/* Sets the process's totals; only a gated process's findings enter the profile. */
void merge_trace(struct model *model, struct process *process, const struct trace *trace);

/* A trace whose ids can be turned into the model's objects, while an observer is being called. */
struct trace_view {
	struct model *model;
	const struct trace *trace;
	const struct process *process; /* NULL if the trace is only observed */
	struct merge *merge;           /* private */
};

/* These give NULL for an id that the trace does not have. */
const struct context *trace_view_context(const struct trace_view *view, uint32_t node);
const struct module *trace_view_module(const struct trace_view *view, uint32_t module);

/* Shows a trace to the model's observer, and adds nothing to the profile. */
void merge_observe_trace(struct model *model, const struct trace *trace);
