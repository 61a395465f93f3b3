/* All suppressions of a run: those in the files of SUPPRESSIONS, and those that each program brings itself. */
#pragma once

#include "tool/gate/suppression.h"
#include "tool/model/model.h"

/* Reads the files and becomes the model's suppressor; it must live as long as the model is used. */
struct suppressions *suppressions_attach(struct model *model, GError **error);
void suppressions_free(struct suppressions *suppressions);

/* The struct suppression of the files, in their order. */
const GPtrArray *suppressions_entries(const struct suppressions *suppressions);
