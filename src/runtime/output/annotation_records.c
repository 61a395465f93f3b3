#include "runtime/output/annotation_records.h"

#include "runtime/output/trace_writer.h"
#include "runtime/record/labels.h"
#include "runtime/resources/kinds.h"
#include "runtime/resources/objects.h"

static void write_group(const struct trace_objects *group)
{
	RECORD(trace_stream_add, TRACE_OBJECTS, PIECE(*group));
	trace_writer_select_stack(group->site);
}

void annotation_records_objects(void)
{
	for (const struct kind *kind = kinds_first(); kind; kind = kind->next)
		RECORD(trace_stream_add, TRACE_KIND, PIECE(kind->facts), STRING_PIECE(kind->name->text));
	objects_each_group(write_group);
}

void annotation_records_scope(const struct scope *scope, const struct trace_scope *open)
{
	struct trace_scope facts = scope_figures(scope, open);

	RECORD(trace_stream_add, TRACE_SCOPE, PIECE(facts), STRING_PIECE(scope->name->text),
	       STRING_PIECE(scope->type->text));
	for (const struct metric *metric = scope->metrics; metric; metric = metric->next) {
		struct trace_metric totals = scope_metric_figures(scope, metric, open != NULL);

		if (totals.count)
			RECORD(trace_stream_add, TRACE_METRIC, PIECE(totals), STRING_PIECE(metric->name->text));
	}
}

void annotation_records_allocation_scopes(const struct retention *retention)
{
	VECTOR_EACH (struct trace_retention_node, node, &retention->list) {
		struct trace_allocation_scope facts = { node->id, labels_of(node->site)->scope };

		if (facts.scope)
			RECORD(trace_stream_add, TRACE_ALLOCATION_SCOPE, PIECE(facts));
	}
}
