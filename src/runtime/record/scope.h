/*
 * The record of a scope: all visits of one name and type within one parent by one thread, or with DETAIL=all a single
 * visit. Its thread writes the figures; the rest never changes, and records are never freed.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/record/names.h"

enum { SCOPE_ID_BITS = 18, SCOPE_DEPTH_LIMIT = 128 };

struct metric {
	struct trace_metric facts; /* of finished visits */
	const struct name *name;
	double value; /* in the present visit */
	bool is_set;
	struct metric *next;
};

struct scope {
	struct trace_scope facts;
	const struct name *name, *type;
	struct scope *parent;
	struct metric *metrics;
	uint64_t clear_count; /* how many calls of scope_clear_all() its figures reflect */
};

/* Call inside a section. NULL if there is no memory or no id left. */
struct scope *scope_new(struct scope *parent, const struct name *name, const struct name *type);

/* Ids run from 1 to this. */
uint32_t scope_count(void);
struct scope *scope_by_id(uint32_t id);

/* Makes a new one if need be. NULL if there is no room. */
struct metric *scope_metric(struct scope *scope, const struct name *name);

/* Adds the figures of a visit that has ended, and its metrics. */
void scope_add_visit(struct scope *scope, const struct trace_scope *visit);

/* Each scope drops its figures when it is next touched. */
void scope_clear_all(void);

/* The figures of a scope, and of one of its metrics, as if the visit `open`, unless NULL, ended now. */
struct trace_scope scope_figures(const struct scope *scope, const struct trace_scope *open);
struct trace_metric scope_metric_figures(const struct scope *scope, const struct metric *metric, bool is_open);
