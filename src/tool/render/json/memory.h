/* The resident set, and the answers of `top` and `watch`, as JSON. docs/formats.md describes them. */
#pragma once

#include "tool/live/trends.h"
#include "tool/model/forecast.h"
#include "tool/render/json/values.h"

/* Those, with the limit and what holds the memory; null if no trace has the figures. */
json_t *json_memory(const struct model *model);

/* Each lists at most `limit` contexts. */
json_t *json_memory_change(const struct model *older, const struct model *newer, unsigned limit);
json_t *json_memory_top(const struct trends *trends, unsigned limit);
json_t *json_memory_forecast(const struct model *model, const struct forecast *forecast, unsigned limit);

/* `processes` is from discovery_describe_all(). */
json_t *json_memory_processes(const GPtrArray *processes);
