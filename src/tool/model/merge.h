/* Adds the contents of one trace to the model's profile. */
#pragma once

#include "tool/model/model.h"

/* Sets the process's totals; only a gated process's findings enter the profile. */
void merge_trace(struct model *model, struct process *process, const struct trace *trace);
