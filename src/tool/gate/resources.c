/* Turns the model's resources into the findings that a report lists, and counts those that fail the gate. */
#include "tool/gate/steps.h"

#include "tool/base/table.h"

#include <string.h>

const struct resource_wording resource_wordings[RESOURCE_KINDS] = {
	{ "descriptors", "left open", "opened", "A descriptor was still open at exit." },
	{ "streams", "left open", "opened", "A FILE or DIR was never closed." },
	{ "mappings", "lost", "mapped", "No pointer into the mapping is left." },
	{ "threads", "neither joined nor detached", "started", "A thread ended, and was neither joined nor detached." },
	{ "children", "never waited for", "started", "A child process ended, and was never waited for." },
};

static const struct fingerprint *fingerprint_of(const struct report *report, const struct resource *resource)
{
	return fingerprints_of_finding(report->input.fingerprints, resource->context, resource->process->injection);
}

static unsigned fail_on_for(const struct report *report, const struct resource *resource)
{
	return resource->process->injection ? options_fail_on_after_failure(report->options) : report->options->fail_on;
}

bool resources_are_gated(const struct report *report, const struct resource *resource)
{
	return resource_is_finding(resource) && !resource->is_cut_short &&
	       fail_on_for(report, resource) & FINDING_OF_RESOURCE(resource->record.kind);
}

void resources_enter_sites(struct report *report)
{
	const GPtrArray *list = report->input.model->profile->resources->list;

	for (unsigned i = 0; i < list->len; i++) {
		const struct resource *resource = list->pdata[i];
		unsigned kind = resource->record.kind;

		if (resources_are_gated(report, resource))
			amount_add(
				&baseline_enter(report->sites, fingerprint_of(report, resource), CLASS_RESOURCE + kind)
					 ->amount,
				resource_amount(resource));
	}
}

/* Where the options name no kind, what a saved trace holds was asked for when it was recorded. */
static unsigned kinds_to_list(const struct options *options)
{
	unsigned named = (options->show | options->fail_on) & FINDING_RESOURCES;

	return !named && options->show == FINDING_AS_FAIL_ON ? FINDING_RESOURCES : named;
}

static void list_resource(struct report *report, GHashTable *findings, const struct resource *resource)
{
	struct resource_finding wanted = { .kind = resource->record.kind,
					   .stack = contexts_stack(report->input.model->contexts, resource->context),
					   .fingerprint = fingerprint_of(report, resource),
					   .first = resource };

	if (!resource->is_cut_short)
		wanted.status = leaks_status_of(report, wanted.fingerprint, CLASS_RESOURCE + wanted.kind, &wanted.site);

	struct key key = KEY(wanted.kind << 1 | resource->is_cut_short, wanted.status, resource->process->injection,
			     wanted.stack ? (const void *)wanted.stack : resource->description);
	struct resource_finding *finding = table_find(findings, key);

	if (!finding) {
		finding = table_put(findings, key, g_memdup2(&wanted, sizeof wanted));
		finding->resources = g_ptr_array_new();
		g_ptr_array_add(report->resources, finding);
	}
	amount_add(&finding->amount, resource_amount(resource));
	process_set_add(&finding->seen_in, resource->process);
	tests_add(&finding->tests, resource->test, resource->process, resource_amount(resource));
	g_ptr_array_add(finding->resources, (void *)resource);
}

static int by_urgency(const void *first, const void *second, void *report)
{
	const struct resource_finding *left = *(void *const *)first, *right = *(void *const *)second;
	int order = table_descending(report_resource_fails(report, left), report_resource_fails(report, right));

	order = order ? order : (int)left->kind - (int)right->kind;
	order = order ? order : table_descending(left->amount.bytes, right->amount.bytes);
	order = order ? order : table_descending(left->amount.blocks, right->amount.blocks);
	return order ? order : strcmp(left->fingerprint->functions, right->fingerprint->functions);
}

static void charge(struct report *report)
{
	const GPtrArray *list = report->input.model->profile->resources->list;
	const GPtrArray *sites = report->input.baseline ? report->sites->entries : NULL;

	for (unsigned i = 0; !sites && i < list->len; i++)
		if (resources_are_gated(report, list->pdata[i]))
			report->charged_resources[((struct resource *)list->pdata[i])->record.kind]++;
	for (unsigned i = 0; sites && i < sites->len; i++) {
		const struct baseline_entry *site = sites->pdata[i];

		if (site->class >= CLASS_RESOURCE) {
			report->charged_resources[site->class - CLASS_RESOURCE] += baseline_excess(site).blocks;
			report->known_resources += amount_less(site->amount, baseline_excess(site)).blocks;
		}
	}
}

void resources_collect(struct report *report)
{
	const GPtrArray *list = report->input.model->profile->resources->list;
	g_autoptr(GHashTable) findings = table_new(NULL);

	for (unsigned i = 0; i < list->len; i++) {
		const struct resource *resource = list->pdata[i];

		if (!resource_is_finding(resource))
			continue;
		amount_add(&report->resource_totals[resource->record.kind], resource_amount(resource));
		report->tolerated_resources[resource->record.kind] +=
			!(fail_on_for(report, resource) & FINDING_OF_RESOURCE(resource->record.kind));
		if (resource->process->injection ||
		    kinds_to_list(report->options) & FINDING_OF_RESOURCE(resource->record.kind))
			list_resource(report, findings, resource);
	}
	g_ptr_array_sort_with_data(report->resources, by_urgency, report);
	charge(report);
}
