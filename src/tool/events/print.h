/* The summary of an event log, on standard output. */
#pragma once

#include "common/options.h"
#include "tool/events/summary.h"

void print_summary_as_json(const struct summary *summary);
void print_summary_as_text(const struct summary *summary, enum detail detail);
