/* The answers of `why` and `diff` as JSON. docs/formats.md describes them. */
#pragma once

#include "tool/model/growth.h"
#include "tool/model/retention.h"
#include "tool/render/json/values.h"

/* How many of the largest to list. */
struct retention_limits {
	unsigned named_roots, sites, paths;
};

json_t *json_usage_retention(const struct retention *retention, struct retention_limits limits);

/* These list the `limit` contexts that grew most. */
json_t *json_usage_changes(const struct growth *growth, unsigned limit);
json_t *json_usage_growth(const struct growth *growth, enum measure measure, unsigned limit);
