/* Collects the heap errors and the crashes. Those that follow a failed call can be in a baseline. */
#include "tool/gate/steps.h"

#include "tool/base/table.h"

static const struct context *place_of(const struct heap_error *error)
{
	return error->stack ? error->stack : error->allocated;
}

static bool is_of_search(const struct injection *injection)
{
	return injection && injection->functions;
}

static void enter_site(struct report *report, const struct injection *injection)
{
	if (is_of_search(injection) && report->options->fail_on & FINDING_ERRORS)
		baseline_enter(report->sites, fingerprints_of_finding(report->input.fingerprints, NULL, injection),
			       CLASS_FAULT)
			->amount.blocks++;
}

void faults_enter_sites(struct report *report)
{
	const struct profile *profile = report->input.model->profile;

	for (unsigned i = 0; i < profile->errors->len; i++) {
		const struct heap_error *error = profile->errors->pdata[i];

		if (!error->suppression)
			enter_site(report, error->injection);
	}
	for (unsigned i = 0; i < profile->resources->crashes->len; i++) {
		const struct crash *crash = profile->resources->crashes->pdata[i];

		if (!crash->suppression)
			enter_site(report, crash->process->injection);
	}
}

static bool count_if_known(struct report *report, const struct injection *injection)
{
	bool is_known =
		is_of_search(injection) && report->input.baseline &&
		baseline_find(report->input.baseline,
			      fingerprints_of_finding(report->input.fingerprints, NULL, injection), CLASS_FAULT);

	report->known_faults += is_known;
	return is_known;
}

static void add_error(struct report *report, GHashTable *findings, const struct heap_error *error)
{
	struct contexts *contexts = report->input.model->contexts;
	const struct context *place = place_of(error);
	const struct context *code = place && place->location->kind == FRAME_FUNCTION ? place->caller : place;
	/* Unlike leaks, two errors on one source line stay apart: each has details of its own. */
	struct key key = KEY(error->record.kind, contexts_stack(contexts, place), code ? code->location : NULL,
			     error->injection);
	struct error_finding *finding = table_find(findings, key);

	if (!finding) {
		finding = table_put(findings, key, g_new(struct error_finding, 1));
		*finding = (struct error_finding){ .first = error,
						   .stack = contexts_stack(contexts, error->stack),
						   .allocated = contexts_stack(contexts, error->allocated),
						   .freed = contexts_stack(contexts, error->freed),
						   .fingerprint = fingerprints_of_finding(report->input.fingerprints,
											  place, error->injection) };
		g_ptr_array_add(report->errors, finding);
	}
	finding->count += error->record.count;
	report->error_count += error->record.count;
	report->bad_closes += error->record.access == ACCESS_CLOSE ? error->record.count : 0;
	process_set_merge(&finding->seen_in, &error->seen_in);
	tests_add_all(&finding->tests, error->tests);
}

static void add_crash(struct report *report, GHashTable *findings, const struct crash *crash)
{
	const struct injection *injection = crash->process->injection;
	const struct stack *stack = contexts_stack(report->input.model->contexts, crash->context);
	struct key key = KEY(crash->record.signal, stack, injection);
	struct crash_finding *finding = table_find(findings, key);

	if (!finding) {
		finding = table_put(findings, key, g_new(struct crash_finding, 1));
		*finding = (struct crash_finding){
			crash, stack, fingerprints_of_finding(report->input.fingerprints, crash->context, injection),
			.injection = injection
		};
		finding->fails = injection && report->options->fail_on & FINDING_ERRORS &&
				 (injection->is_hang || !injection_is_giving_up(crash->record.signal, stack));
		report->failing_crashes += finding->fails && !injection->is_hang;
		report->failing_hangs += finding->fails && injection->is_hang;
		g_ptr_array_add(report->crashes, finding);
	}
	finding->count++;
	process_set_add(&finding->seen_in, crash->process);
	tests_add(&finding->tests, crash->test, crash->process, (struct trace_amount){ 1 });
}

static int errors_by_urgency(const void *first, const void *second)
{
	return injection_compare((*(struct error_finding *const *)first)->first->injection,
				 (*(struct error_finding *const *)second)->first->injection);
}

static int crashes_by_urgency(const void *first, const void *second)
{
	return injection_compare((*(struct crash_finding *const *)first)->injection,
				 (*(struct crash_finding *const *)second)->injection);
}

void faults_collect(struct report *report)
{
	const struct profile *profile = report->input.model->profile;
	g_autoptr(GHashTable) errors = table_new(NULL);
	g_autoptr(GHashTable) crashes = table_new(NULL);

	for (unsigned i = 0; i < profile->errors->len; i++) {
		const struct heap_error *error = profile->errors->pdata[i];

		if (!error->suppression && !count_if_known(report, error->injection))
			add_error(report, errors, error);
	}
	for (unsigned i = 0; i < profile->resources->crashes->len; i++) {
		const struct crash *crash = profile->resources->crashes->pdata[i];

		if (!crash->suppression && !count_if_known(report, crash->process->injection))
			add_crash(report, crashes, crash);
	}
	g_ptr_array_sort(report->errors, errors_by_urgency);
	g_ptr_array_sort(report->crashes, crashes_by_urgency);
}
