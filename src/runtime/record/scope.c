#include "runtime/record/scope.h"

#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

enum { SCOPE_LIMIT = (1 << SCOPE_ID_BITS) - 1, METRICS_PER_SCOPE = 64, METRIC_LIMIT = 1 << 18 };

/* Written under the lock. The count is stored last, and so publishes the record. */
static struct scope **by_id;
static _Atomic uint32_t count;

/* Relaxed: they are counts that publish nothing. */
static _Atomic uint32_t metric_count;
static _Atomic uint64_t clear_count;

struct scope *scope_new(struct scope *parent, const struct name *name, const struct name *type)
{
	lock_acquire();
	if (!by_id)
		by_id = memory_map((SCOPE_LIMIT + 1) * sizeof *by_id);
	struct scope *scope = by_id && count < SCOPE_LIMIT ? memory_keep(sizeof *scope) : NULL;

	if (scope) {
		*scope = (struct scope){
			{ .id = count + 1, .parent = parent ? parent->facts.id : 0 }, name, type, parent
		};
		by_id[scope->facts.id] = scope;
		count++;
	}
	lock_release();
	return scope;
}

uint32_t scope_count(void)
{
	return LOAD_ACQUIRE(&count);
}

struct scope *scope_by_id(uint32_t id)
{
	return by_id[id];
}

struct metric *scope_metric(struct scope *scope, const struct name *name)
{
	struct metric **link = &scope->metrics;
	size_t position = 0;

	for (; *link; link = &(*link)->next, position++)
		if ((*link)->name == name)
			return *link;
	if (position == METRICS_PER_SCOPE || LOAD_RELAXED(&metric_count) >= METRIC_LIMIT) {
		process_add_notice("metrics beyond 64 in a scope, or 262,144 in all, are left out");
		return NULL;
	}
	metric_count++;
	if ((*link = memory_keep(sizeof **link)))
		(*link)->name = name;
	return *link;
}

static bool was_cleared(const struct scope *scope)
{
	return scope->clear_count != LOAD_RELAXED(&clear_count);
}

struct trace_scope scope_figures(const struct scope *scope, const struct trace_scope *open)
{
	struct trace_scope facts = scope->facts;

	if (was_cleared(scope))
		facts = (struct trace_scope){ facts.id, facts.parent, facts.is_instance, facts.tid };
	if (open)
		trace_scope_add(&facts, open);
	return facts;
}

struct trace_metric scope_metric_figures(const struct scope *scope, const struct metric *metric, bool is_open)
{
	struct trace_metric facts = was_cleared(scope) ? (struct trace_metric){ 0 } : metric->facts;

	facts.scope = scope->facts.id;
	if (is_open && metric->is_set)
		trace_metric_add(&facts, &(struct trace_metric){ .count = 1,
								 .sum = metric->value,
								 .least = metric->value,
								 .most = metric->value });
	return facts;
}

void scope_add_visit(struct scope *scope, const struct trace_scope *visit)
{
	uint64_t seen = LOAD_RELAXED(&clear_count);

	for (struct metric *metric = scope->metrics; metric; metric = metric->next) {
		metric->facts = scope_metric_figures(scope, metric, true);
		metric->value = 0;
		metric->is_set = false;
	}
	scope->facts = scope_figures(scope, visit);
	scope->clear_count = seen;
}

void scope_clear_all(void)
{
	clear_count++;
}
