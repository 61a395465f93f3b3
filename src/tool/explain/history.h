/* Reads the history of one block, and says in words where it was lost. */
#pragma once

#include "common/explain_format.h"
#include "tool/model/loss.h"
#include "tool/model/merge.h"

/* The caller frees the result with loss_free(). */
struct loss *history_explain(const struct trace_view *view, const struct trace_history *history);

/* `reason` follows "where it was lost is not known: ". */
struct loss *history_unknown(const char *reason);
