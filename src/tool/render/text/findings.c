#include "tool/render/text/findings.h"

#include "tool/base/table.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/error_wording.h"
#include "tool/render/text/annotations.h"
#include "tool/render/text/injection.h"
#include "tool/render/text/list.h"
#include "tool/render/text/losses.h"
#include "tool/render/text/resources.h"
#include "tool/render/text/stack.h"

#include <inttypes.h>

enum { BRIEF_LEAKS = 10, BRIEF_TOLERATED_LEAKS = 3, BRIEF_ERRORS = 5, BRIEF_PARTS = 4, BRIEF_EVENTS = 6 };

static struct trace_amount whole_of(const struct leak *leak)
{
	struct trace_amount whole = leak->amount;

	amount_add(&whole, leak->held);
	return whole;
}

static int by_urgency(const void *first, const void *second, void *report)
{
	const struct leak *left = *(void *const *)first, *right = *(void *const *)second;

	if (report_gates_leak(report, left) != report_gates_leak(report, right))
		return report_gates_leak(report, left) ? -1 : 1;
	if (injection_compare(left->injection, right->injection))
		return injection_compare(left->injection, right->injection);
	return table_descending(whole_of(left).bytes, whole_of(right).bytes);
}

static bool is_listed(const struct report *report, const struct leak *leak)
{
	return !text_list_is_brief(report) || (!leak_is_accepted(leak) && !report_omits_leak(report, leak));
}

GPtrArray *text_findings_causes(const struct report *report)
{
	g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
	GPtrArray *causes = g_ptr_array_new();

	for (unsigned i = 0; i < report->leaks->len; i++) {
		const struct leak *leak = report->leaks->pdata[i];

		/* Growth below a known leak needs its own heading. */
		for (unsigned part = 0; !leak_is_accepted(leak) && part < leak->parts->len; part++)
			g_hash_table_add(covered, (void *)((struct leak_part *)leak->parts->pdata[part])->leak);
	}
	for (unsigned i = 0; i < report->leaks->len; i++) {
		struct leak *leak = report->leaks->pdata[i];

		if (is_listed(report, leak) && !g_hash_table_contains(covered, leak))
			g_ptr_array_add(causes, leak);
	}
	g_ptr_array_sort_with_data(causes, by_urgency, (void *)report);
	return causes;
}

bool text_findings_has_errors(const struct report *report)
{
	/* An error is never hidden merely because FAIL_ON leaves errors out. */
	return report->errors->len &&
	       (report->options->show == FINDING_AS_FAIL_ON || report->options->show & FINDING_ERRORS ||
		report->errors_fail || report->closes_fail ||
		(report->bad_closes && report->options->show & FINDING_DESCRIPTORS));
}

static void print_error_stack(struct page *page, const struct report *report, const char *verb,
			      const struct stack *stack, int tid)
{
	if (!stack)
		return;
	page_print(page, STYLE_PLAIN, "  %s", verb);
	if (stack->heap_function)
		page_print(page, STYLE_PLAIN, " by %s", stack->heap_function);
	if (tid)
		page_print(page, STYLE_PLAIN, " on thread %d", tid);
	page_line(page, STYLE_PLAIN, " at");
	text_stack_print(page, stack, text_list_is_brief(report));
}

static void print_events(struct page *page, const struct report *report, const struct heap_error *error)
{
	const GArray *events = error->events;

	if (events->len)
		page_line(page, STYLE_PLAIN, "  the thread's last heap events, oldest first");
	for (unsigned i = events->len - text_list_length(report, events->len, BRIEF_EVENTS); i < events->len; i++) {
		const struct heap_event *event = &g_array_index(events, struct heap_event, i);
		g_autofree char *origin = describe_origin(contexts_stack(report->input.model->contexts, event->site));
		bool same = error->record.place == PLACE_BLOCK && event->address == error->record.block;

		page_line(page, same ? STYLE_PLAIN : STYLE_DIM, "    %-9s 0x%" PRIx64 ", %s from %s%s",
			  event->is_free ? "freed" : "allocated", event->address, COUNT(event->size, "byte"), origin,
			  same ? "  <- this block" : "");
	}
}

static void print_error(struct page *page, const struct report *report, const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	const char *freed_label = error_kind_specs[error->kind].freed_label;
	g_autofree char *text = describe_error(finding);

	page_gap(page);
	page_print(page, STYLE_BAD, "%s", error_kind_names[error->kind]);
	page_print(page, STYLE_BOLD, ": %s", text);
	if (finding->count > 1)
		page_print(page, STYLE_PLAIN, " (%s)", COUNT(finding->count, "time"));
	page_end_line(page);
	text_list_processes(page, report, &finding->seen_in);
	text_list_tests(page, report, finding->tests, (struct trace_amount){ finding->count });
	print_error_stack(page, report, error_access_specs[error->access].stack_label, finding->stack, error->tid);
	print_error_stack(page, report, freed_label ? freed_label : "freed", finding->freed, error->freed_tid);
	print_error_stack(page, report, error->access == ACCESS_CLOSE ? "opened" : "allocated", finding->allocated,
			  error->allocated_tid);
	print_events(page, report, finding->first);
	text_injection_print(page, report, finding->first->injection, finding->stack);
}

static void print_errors(struct page *page, const struct report *report)
{
	unsigned count = report->errors->len, shown = text_list_length(report, count, BRIEF_ERRORS);

	for (unsigned i = 0; i < shown; i++)
		print_error(page, report, report->errors->pdata[i]);
	text_list_end_findings(page, report->bad_closes ? "errors at" : "heap errors at", count - shown, "more place");
}

struct place {
	char *origin;
	const struct stack *stack;
	struct trace_amount amount;
	bool estimated;
};

static void free_place(void *place)
{
	g_free(((struct place *)place)->origin);
	g_free(place);
}

static int by_place_size(const void *first, const void *second)
{
	const struct place *left = *(void *const *)first, *right = *(void *const *)second;

	return table_descending(left->amount.bytes, right->amount.bytes);
}

/* Without their stacks, parts with the same marked line would look alike, so a summary adds them up. */
static GPtrArray *places_of(const struct leak *leak, bool brief)
{
	g_autoptr(GHashTable) by_origin = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *places = g_ptr_array_new_with_free_func(free_place);

	for (unsigned i = 0; i < leak->parts->len; i++) {
		const struct leak_part *part = leak->parts->pdata[i];
		g_autofree char *origin = describe_origin(part->leak->stack);
		struct place *place = brief ? g_hash_table_lookup(by_origin, origin) : NULL;

		if (!place) {
			place = g_new(struct place, 1);
			*place = (struct place){ g_steal_pointer(&origin), part->leak->stack };
			g_ptr_array_add(places, place);
			g_hash_table_insert(by_origin, place->origin, place);
		}
		amount_add(&place->amount, part->amount);
		place->estimated |= part->leak->estimated;
	}
	g_ptr_array_sort(places, by_place_size);
	return places;
}

static void print_parts(struct page *page, const struct report *report, const struct leak *leak)
{
	g_autoptr(GPtrArray) places = places_of(leak, text_list_is_brief(report));
	unsigned shown = text_list_length(report, places->len, BRIEF_PARTS);
	struct trace_amount rest = leak->held;

	for (unsigned i = 0; i < shown; i++) {
		const struct place *place = places->pdata[i];

		page_line(page, STYLE_PLAIN, "  holds %s%s from %s", place->estimated ? "about " : "",
			  AMOUNT(place->amount), place->origin);
		if (!text_list_is_brief(report))
			text_stack_print(page, place->stack, false);
		rest = amount_less(rest, place->amount);
	}
	if (shown < places->len)
		page_line(page, STYLE_PLAIN, "  holds %s from %s", AMOUNT(rest),
			  COUNT(places->len - shown, "other place"));
}

static void print_leak(struct page *page, const struct report *report, const struct leak *leak,
		       const struct stack *above)
{
	page_gap(page);
	page_print(page, report_gates_leak(report, leak) ? STYLE_BAD : STYLE_WARNING, "%s",
		   leak_kind_phrases[leak->kind]);
	page_print(page, STYLE_BOLD, ": %s%s", leak->estimated ? "about " : "", AMOUNT(whole_of(leak)));
	if (leak->held.blocks)
		page_print(page, STYLE_PLAIN, " (%s directly, the rest through %s)", AMOUNT(leak->amount),
			   leak->amount.blocks == 1 ? "it" : "them");
	page_end_line(page);
	text_list_status(page, describe_leak_status(report, leak));
	text_list_processes(page, report, &leak->seen_in);
	text_list_tests(page, report, leak->tests, leak->amount);
	text_annotations_print_leak_scopes(page, report, leak);
	page_line(page, STYLE_PLAIN, "  allocated by %s at",
		  leak->stack->heap_function ? leak->stack->heap_function : "the program");
	text_stack_print_below(page, leak->stack, above, text_list_is_brief(report));
	print_parts(page, report, leak);
	text_injection_print(page, report, leak->injection, leak->stack);
	text_losses_print(page, report, leak);
}

/*
 * Adds up to `room` of the causes that are gated, or of the others. One fault often leaks by many stacks, so each
 * marked line gets a place before any gets a second.
 */
static void choose(GHashTable *chosen, const struct report *report, const GPtrArray *causes, bool gated, unsigned room)
{
	g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (int repeats = 0; repeats <= 1; repeats++) {
		for (unsigned i = 0; room && i < causes->len; i++) {
			const struct leak *leak = causes->pdata[i];

			if (report_gates_leak(report, leak) == gated &&
			    (repeats || g_hash_table_add(lines, describe_origin(leak->stack))))
				room -= g_hash_table_add(chosen, (void *)leak);
		}
	}
}

static GHashTable *choose_for_summary(const struct report *report, const GPtrArray *causes)
{
	GHashTable *chosen = g_hash_table_new(NULL, NULL);

	choose(chosen, report, causes, true, BRIEF_LEAKS);
	unsigned room = BRIEF_LEAKS - g_hash_table_size(chosen);

	/* Limit the possible leaks that the user did not ask for, so that they do not hide the verdict. */
	choose(chosen, report, causes, false,
	       report->options->show == FINDING_AS_FAIL_ON ? MIN(room, BRIEF_TOLERATED_LEAKS) : room);
	return chosen;
}

static void print_leaks(struct page *page, const struct report *report, const GPtrArray *causes)
{
	g_autoptr(GHashTable) chosen = text_list_is_brief(report) ? choose_for_summary(report, causes) : NULL;
	struct trace_amount rest = { 0 };
	const struct stack *above = NULL;
	unsigned shown = 0;

	for (unsigned i = 0; i < causes->len; i++) {
		const struct leak *leak = causes->pdata[i];

		if (chosen && !g_hash_table_contains(chosen, leak)) {
			amount_add(&rest, whole_of(leak));
			continue;
		}
		print_leak(page, report, leak, above);
		above = leak->stack;
		shown++;
	}
	page_gap(page);
	if (shown < causes->len)
		page_line(page, STYLE_BOLD, "... and %s from %s; --detail all (LEAKTRACE_DETAIL=all) lists them",
			  AMOUNT(rest), COUNT(causes->len - shown, "more stack"));
}

void text_findings_print(struct page *page, const struct report *report, const GPtrArray *causes)
{
	if (text_findings_has_errors(report))
		print_errors(page, report);
	print_leaks(page, report, causes);
	text_resources_print(page, report);
}
