#include "tool/model/breakdown.h"

#include "tool/base/table.h"
#include "tool/trace/trace.h"

static void free_profile(void *data)
{
	struct process_profile *profile = data;

	g_array_unref(profile->sites);
	g_array_unref(profile->timeline);
	g_array_unref(profile->changes);
	g_free(profile);
}

struct breakdown *breakdown_new(void)
{
	struct breakdown *breakdown = g_new(struct breakdown, 1);

	breakdown->profiles = g_ptr_array_new_with_free_func(free_profile);
	breakdown->occurrences = g_array_new(false, false, sizeof(struct occurrence));
	return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
	g_ptr_array_unref(breakdown->profiles);
	g_array_unref(breakdown->occurrences);
	g_free(breakdown);
}

static bool is_wanted(const struct options *options)
{
	const char *list = options->output;
	size_t length = 0;

	for (const char *path; (path = options_next_item(&list, &length));)
		if (options_output_format(path, length) == FORMAT_HTML)
			return true;
	return false;
}

static void add_occurrence(GArray *occurrences, const struct annotation_source *source, uint32_t node, unsigned what)
{
	struct occurrence occurrence = { source->process, source->context_of(source->merge, node), what };

	g_array_append_val(occurrences, occurrence);
}

static void add_occurrences(const struct model *model, const struct annotation_source *source)
{
	GArray *occurrences = model->profile->breakdown->occurrences;
	const struct trace *trace = source->trace;
	unsigned shown = options_shown(model->options) | FINDING_INDIRECT;

	for (unsigned i = 0; source->process->state == PROCESS_CHECKED && i < trace->retention_nodes->len; i++) {
		const struct trace_retention_node *node =
			&g_array_index(trace->retention_nodes, struct trace_retention_node, i);

		if (!source->suppressions[i] && shown & 1U << node->kind)
			add_occurrence(occurrences, source, node->site, node->kind);
	}
	for (unsigned i = 0; i < trace->errors->len; i++) {
		const struct trace_error *error = &g_array_index(trace->errors, struct trace_error_entry, i).error;

		add_occurrence(occurrences, source, error->stack ? error->stack : error->allocated,
			       OCCURRENCE_OF_ERROR + error->kind);
	}
	for (unsigned i = 0; i < trace->annotations->len; i++) {
		const struct trace_annotation *row = &g_array_index(trace->annotations, struct trace_annotation, i);

		if (row->type == TRACE_OBJECTS)
			add_occurrence(occurrences, source, ((const struct trace_objects *)row->record)->site,
				       OCCURRENCE_OF_OBJECTS);
	}
}

static GArray *sites_of(const struct annotation_source *source)
{
	GArray *sites = g_array_new(false, false, sizeof(struct process_site));
	const struct trace *trace = source->trace;

	for (unsigned i = 0; i < trace->counters->len; i++) {
		const struct trace_counters *row = &g_array_index(trace->counters, struct trace_counters, i);
		struct process_site site = { source->context_of(source->merge, row->site),
					     .live = (int64_t)(row->allocated.bytes - row->freed.bytes),
					     .peak = row->peak_bytes, .allocated = (int64_t)row->allocated.bytes };

		g_array_append_val(sites, site);
	}
	for (unsigned i = 0; source->process->state == PROCESS_CHECKED && i < trace->retention_nodes->len; i++) {
		const struct trace_retention_node *node =
			&g_array_index(trace->retention_nodes, struct trace_retention_node, i);

		if (source->suppressions[i] || node->kind > LEAK_INDIRECT)
			continue;
		struct process_site site = { source->context_of(source->merge, node->site),
					     .leaked = (int64_t)node->estimate.bytes };

		g_array_append_val(sites, site);
	}
	return sites;
}

static GArray *changes_of(const struct annotation_source *source)
{
	const GArray *rows = source->trace->changes;
	GArray *changes = g_array_sized_new(false, false, sizeof(struct process_change), rows->len);

	for (unsigned i = 0; i < rows->len; i++) {
		const struct trace_change *row = &g_array_index(rows, struct trace_change, i);
		struct process_change change = { source->context_of(source->merge, row->site), row->time, row->blocks,
						 row->bytes };

		g_array_append_val(changes, change);
	}
	return changes;
}

static uint64_t lost_by(const struct process_profile *profile)
{
	return totals_lost(&profile->process->totals).bytes;
}

static int by_peak(const void *first, const void *second)
{
	const struct process_profile *left = *(void *const *)first, *right = *(void *const *)second;

	return table_descending(left->process->summary.peak.bytes, right->process->summary.peak.bytes);
}

/* Of those that do not lead by their peak, the one that lost least. */
static void drop_least(GPtrArray *profiles)
{
	unsigned least = BREAKDOWN_LEADERS;

	for (unsigned i = least; i < profiles->len; i++)
		least = lost_by(profiles->pdata[i]) <= lost_by(profiles->pdata[least]) ? i : least;
	g_ptr_array_remove_index(profiles, least);
}

void breakdown_merge(struct model *model, const struct annotation_source *source)
{
	if (!is_wanted(model->options))
		return;
	GPtrArray *profiles = model->profile->breakdown->profiles;
	struct process_profile profile = { source->process, sites_of(source), g_array_copy(source->trace->timeline),
					   changes_of(source), source->trace->change_interval };

	add_occurrences(model, source);
	g_ptr_array_add(profiles, g_memdup2(&profile, sizeof profile));
	g_ptr_array_sort(profiles, by_peak);
	if (profiles->len > 2 * BREAKDOWN_LEADERS)
		drop_least(profiles);
}
