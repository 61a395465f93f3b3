/* All suppressions of a run: those in the files of SUPPRESSIONS, and those built into each program. */
#pragma once

#include "tool/gate/suppression.h"
#include "tool/model/model.h"

/* Reads the files and installs the result as the model's suppressor. It must live as long as the model is used. */
struct suppressions *suppressions_attach(struct model *model, GError **error);
void suppressions_free(struct suppressions *suppressions);

/* The files' entries, as struct suppression, in their order. */
const GPtrArray *suppressions_entries(const struct suppressions *suppressions);
