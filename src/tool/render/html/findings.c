#include "tool/render/html/findings.h"

#include "tool/render/html/processes.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_losses.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/describe_status.h"
#include "tool/render/shared/describe_tests.h"
#include "tool/render/shared/error_wording.h"
#include "tool/render/text/findings.h"

#include <inttypes.h>

enum { PART_LIMIT = 100, NAME_LIMIT = 20 };

/* Further kinds of occurrence, which the model's own lists give. */
enum {
	OCCURRENCE_OF_RESOURCE = OCCURRENCE_OF_ERROR + ERROR_KINDS,
	OCCURRENCE_OF_CRASH, /* plus the signal */
};

static enum tone tone_of(bool fails, bool is_accepted)
{
	return fails ? TONE_BAD : is_accepted ? TONE_PLAIN : TONE_WARNING;
}

static void add_processes(struct card card, const struct process_set *seen_in, const void *stack, unsigned what)
{
	const struct report *report = card.writer->report;
	g_autofree char *names = describe_processes(seen_in);

	SET(card.value, "processes", html_processes_of(card.writer->processes, seen_in, stack, what));
	if (report->gated + report->left_out > 1)
		card_say(card, TONE_PLAIN, "in %s", names);
}

/* All are kept, since the filter needs them. */
static void add_tests(struct card card, const GArray *tests, struct trace_amount whole)
{
	g_autofree char *names = describe_tests(tests);

	if (!names)
		return;
	json_t *list = json_array();

	for (unsigned i = 0; i < tests->len; i++) {
		const struct test_share *test = &g_array_index(tests, struct test_share, i);

		json_array_append_new(list, json_pack("[o, o]", json_values_text(test->name),
						      json_values_take_text(describe_test_share(test, whole))));
	}
	card_set_remark(card, "%s", names);
	card_add_tests(card, list);
}

static void add_injection(struct card card, const struct injection *injection)
{
	if (!injection)
		return;
	g_autofree char *repeat = describe_repeat(card.writer->report, injection);

	card_add_stack(card, injection->stack, "%s at", describe_failure(injection).text);
	card_say(card, TONE_PLAIN, "again: %s", repeat);
}

static const char *function_of(const struct stack *stack)
{
	return stack->heap_function ? stack->heap_function : "the program";
}

static void add_crash(struct html_writer *writer, const struct crash_finding *crash)
{
	g_autofree char *message = describe_crash(crash);
	struct card card = card_new(
		writer, (struct card_heading){ "crashes", crash->fingerprint->digits, describe_crash_title(crash),
					       tone_of(report_crash_is_fatal(writer->report, crash), false), message,
					       crash->stack, crash->count > 1 ? COUNT(crash->count, "time") : "" });

	add_processes(card, &crash->seen_in, crash->stack, OCCURRENCE_OF_CRASH + (unsigned)crash->first->record.signal);
	add_tests(card, crash->tests, (struct trace_amount){ crash->count });
	card_add_stack(card, crash->stack, "on thread %d at", crash->first->record.tid);
	if (!crash->stack && crash->first->record.tid)
		card_say(card, TONE_PLAIN, "on thread %d; its stack could not be taken", crash->first->record.tid);
	add_injection(card, crash->injection);
}

static void add_crashes(struct html_writer *writer)
{
	const struct report *report = writer->report;
	const struct model *model = report->input.model;
	const GPtrArray *all = model->profile->resources->crashes;
	unsigned shown = card_start_list(writer, "crashes", report->crashes->len, CARD_LIMIT);

	for (unsigned i = 0; i < all->len; i++) {
		const struct crash *crash = all->pdata[i];

		html_processes_note(writer->processes, contexts_stack(model->contexts, crash->context),
				    OCCURRENCE_OF_CRASH + (unsigned)crash->record.signal, crash->process);
	}
	for (unsigned i = 0; i < shown; i++)
		add_crash(writer, report->crashes->pdata[i]);
}

static void add_error_stack(struct card card, const char *verb, const struct stack *stack, int tid)
{
	g_autoptr(GString) heading = g_string_new(verb);

	if (stack && stack->heap_function)
		g_string_append_printf(heading, " by %s", stack->heap_function);
	if (tid)
		g_string_append_printf(heading, " on thread %d", tid);
	card_add_stack(card, stack, "%s at", heading->str);
}

static GPtrArray *event_lines(const struct report *report, const struct heap_error *error)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < error->events->len; i++) {
		const struct heap_event *event = &g_array_index(error->events, struct heap_event, i);
		g_autofree char *origin = describe_origin(contexts_stack(report->input.model->contexts, event->site));
		bool same = error->record.place == PLACE_BLOCK && event->address == error->record.block;

		g_ptr_array_add(lines,
				g_strdup_printf("%-9s 0x%" PRIx64 ", %s from %s%s",
						event->is_free ? "freed" : "allocated", event->address,
						COUNT(event->size, "byte"), origin, same ? "  <- this block" : ""));
	}
	return lines;
}

static void add_error(struct html_writer *writer, const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	const char *freed_label = error_kind_specs[error->kind].freed_label;
	g_autofree char *message = describe_error(finding);
	struct card card = card_new(
		writer, (struct card_heading){ "errors", finding->fingerprint->digits, error_kind_names[error->kind],
					       tone_of(report_error_fails(writer->report, finding), false), message,
					       describe_error_stack(finding),
					       finding->count > 1 ? COUNT(finding->count, "time") : "" });

	add_processes(card, &finding->seen_in, describe_error_stack(finding), OCCURRENCE_OF_ERROR + error->kind);
	add_tests(card, finding->tests, (struct trace_amount){ finding->count });
	add_error_stack(card, error_access_specs[error->access].stack_label, finding->stack, error->tid);
	add_error_stack(card, freed_label ? freed_label : "freed", finding->freed, error->freed_tid);
	add_error_stack(card, error->access == ACCESS_CLOSE ? "opened" : "allocated", finding->allocated,
			error->allocated_tid);
	card_add_lines(card, "the thread's last heap events, oldest first",
		       event_lines(writer->report, finding->first));
	add_injection(card, finding->first->injection);
}

static void add_status(struct card card, struct status_line line)
{
	if (*line.text)
		card_say(card, line.is_warning ? TONE_WARNING : TONE_PLAIN, "%s", line.text);
}

static void add_leak_scopes(struct card card, const struct leak *leak)
{
	const GPtrArray *shares = annotations_scope_shares(card.writer->report->input.model->profile->annotations,
							   leak->stack, leak->kind);

	for (unsigned i = 0; shares && i < MIN(shares->len, NAME_LIMIT); i++) {
		const struct scope_share *share = shares->pdata[i];
		g_autofree char *path = scope_path(share->scope);
		bool is_whole = share->amount.blocks == leak->amount.blocks;

		card_say(card, TONE_PLAIN, "born in scope %s%s%s", path, is_whole ? "" : ": ",
			 is_whole ? "" : AMOUNT(share->amount));
	}
	if (shares && shares->len > NAME_LIMIT)
		card_say(card, TONE_PLAIN, "and in %s", COUNT(shares->len - NAME_LIMIT, "other scope"));
}

static void add_parts(struct card card, const struct leak *leak)
{
	struct trace_amount rest = leak->held;

	for (unsigned i = 0; i < MIN(leak->parts->len, PART_LIMIT); i++) {
		const struct leak_part *part = leak->parts->pdata[i];
		g_autofree char *origin = describe_origin(part->leak->stack);

		card_add_closed_stack(card, part->leak->stack, "holds %s%s from %s",
				      part->leak->estimated ? "about " : "", AMOUNT(part->amount), origin);
		rest = amount_less(rest, part->amount);
	}
	if (leak->parts->len > PART_LIMIT)
		card_say(card, TONE_PLAIN, "holds %s from %s", AMOUNT(rest),
			 COUNT(leak->parts->len - PART_LIMIT, "other place"));
}

static void add_loss(struct card card, const struct loss *loss, const char *prefix)
{
	if (loss->stack && !loss->before)
		card_add_stack(card, loss->stack, "%s%s", prefix, loss->text);
	else
		card_say(card, TONE_PLAIN, "%s%s", prefix, loss->text);
	if (loss->before) {
		card_add_stack(card, loss->before, "it still pointed there at");
		card_add_stack(card, loss->stack, "and no longer at");
	}
	for (unsigned i = 0; i < loss->notes->len; i++)
		card_say(card, TONE_PLAIN, "%s", (const char *)loss->notes->pdata[i]);
	card_add_closed_stack(card, loss->allocated, "where the block that held it was allocated");
}

/* The card's "lost" is for its heading. It has no stack if the loss lay somewhere between two calls. */
static void add_losses(struct card card, const struct leak *leak)
{
	const struct loss *loss = describe_main_loss(leak);

	if (loss)
		SET(card.value, "lost",
		    json_pack("{s:o, s:o}", "text", json_values_text(loss->text), "stack",
			      html_stacks_add(card.writer->stacks, loss->before ? NULL : loss->stack)));
	for (unsigned i = 0; leak->losses && i < leak->losses->len; i++)
		add_loss(card, leak->losses->pdata[i], i ? "another of these blocks: " : "");
}

static const char *status_suffix(enum leak_status status)
{
	return status == STATUS_KNOWN ? ", known" : status == STATUS_GROWN ? ", grown" : "";
}

static void add_leak(struct html_writer *writer, const struct leak *leak)
{
	struct trace_amount whole = { leak->amount.blocks + leak->held.blocks, leak->amount.bytes + leak->held.bytes };
	g_autofree char *badge = g_strconcat(leak_kind_phrases[leak->kind], status_suffix(leak->status), NULL);
	g_autofree char *figure = g_strdup_printf("%s%s in %s", leak->estimated ? "about " : "", SIZE(whole.bytes),
						  COUNT(whole.blocks, "block"));
	struct card card = card_new(
		writer, (struct card_heading){ "leaks", leak->fingerprint->digits, badge,
					       tone_of(report_leak_fails(writer->report, leak), leak_is_accepted(leak)),
					       NULL, leak->stack, figure });

	if (leak->held.blocks)
		card_say(card, TONE_PLAIN, "%s (%s directly, the rest through %s)", AMOUNT(whole), AMOUNT(leak->amount),
			 leak->amount.blocks == 1 ? "it" : "them");
	add_status(card, describe_leak_status(card.writer->report, leak));
	add_processes(card, &leak->seen_in, leak->stack, leak->kind);
	add_tests(card, leak->tests, leak->amount);
	add_leak_scopes(card, leak);
	card_add_stack(card, leak->stack, "allocated by %s at", function_of(leak->stack));
	add_losses(card, leak);
	add_parts(card, leak);
	add_injection(card, leak->injection);
}

/* What the text report lists only with DETAIL=all, such as known leaks, comes after all that it does list. */
static GPtrArray *leaks_to_list(const struct report *report)
{
	struct options in_detail = *report->options;
	struct report detailed = *report;

	in_detail.detail = DETAIL_ALL;
	detailed.options = &in_detail;

	GPtrArray *causes = text_findings_causes(report);
	g_autoptr(GPtrArray) all = text_findings_causes(&detailed);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < causes->len; i++)
		g_hash_table_add(listed, causes->pdata[i]);
	for (unsigned i = 0; i < all->len; i++)
		if (!g_hash_table_contains(listed, all->pdata[i]))
			g_ptr_array_add(causes, all->pdata[i]);
	return causes;
}

static GPtrArray *cut_names(GPtrArray *names)
{
	unsigned count = names->len;
	GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < MIN(count, NAME_LIMIT); i++)
		g_ptr_array_add(kept, g_strdup(names->pdata[i]));
	if (count > NAME_LIMIT)
		g_ptr_array_add(kept, g_strdup_printf("... and %s more", NUMBER(count - NAME_LIMIT)));
	g_ptr_array_unref(names);
	return kept;
}

static void add_resource(struct html_writer *writer, const struct resource_finding *finding)
{
	const char *created = resource_wordings[finding->kind].created;
	g_autofree char *badge = g_strconcat(resource_kind_names[finding->kind], status_suffix(finding->status), NULL);
	enum tone tone = tone_of(report_resource_fails(writer->report, finding), finding->status == STATUS_KNOWN);
	struct card card = card_new(
		writer, (struct card_heading){ "resources", finding->fingerprint->digits, badge, tone,
					       finding->stack ? NULL : finding->first->description, finding->stack,
					       describe_resource_amount(finding->kind, finding->amount).text });

	for (unsigned i = 0; i < finding->resources->len; i++)
		html_processes_note(writer->processes, finding, OCCURRENCE_OF_RESOURCE,
				    ((struct resource *)finding->resources->pdata[i])->process);
	card_add_lines(card, NULL, cut_names(describe_resource_descriptions(finding, G_MAXUINT)));
	add_status(card, describe_resource_status(card.writer->report, finding));
	add_processes(card, &finding->seen_in, finding, OCCURRENCE_OF_RESOURCE);
	add_tests(card, finding->tests, finding->amount);
	card_add_lines(card, "born in scope", cut_names(describe_resource_scopes(finding, G_MAXUINT)));
	if (finding->stack)
		card_add_stack(card, finding->stack, "%s by %s at", created, function_of(finding->stack));
	else
		card_say(card, TONE_PLAIN, "%s by a call that leaktrace does not see, so there is no stack", created);
	add_injection(card, finding->first->process->injection);
}

static void add_objects(struct html_writer *writer, const struct object_finding *objects)
{
	const struct object_group *first = objects->first;
	g_autofree char *message = describe_objects(objects);
	struct card card = card_new(
		writer, (struct card_heading){ "objects", objects->fingerprint->digits, "objects",
					       tone_of(writer->report->objects_fail, false), message, objects->stack,
					       objects->amount.bytes ? COUNT(objects->amount.bytes, "byte") : "" });

	card_say(card, TONE_PLAIN, first->is_handle ? "%s handle %" PRIu64 : "%s at 0x%" PRIx64,
		 objects->amount.blocks > 1 ? "one is" : "it is", first->example);
	add_processes(card, &objects->seen_in, objects->stack, OCCURRENCE_OF_OBJECTS);
	card_add_stack(card, objects->stack, "%s at", first->fate == FATE_UNKNOWN ? "destroyed" : "created");
}

void html_findings_add(struct html_writer *writer)
{
	const struct report *report = writer->report;
	g_autoptr(GPtrArray) leaks = leaks_to_list(report);
	unsigned errors = text_findings_has_errors(report) ? report->errors->len : 0;

	add_crashes(writer);
	for (unsigned i = 0, shown = card_start_list(writer, "errors", errors, CARD_LIMIT); i < shown; i++)
		add_error(writer, report->errors->pdata[i]);
	for (unsigned i = 0, shown = card_start_list(writer, "leaks", leaks->len, CARD_LIMIT); i < shown; i++)
		add_leak(writer, leaks->pdata[i]);
	for (unsigned i = 0, shown = card_start_list(writer, "resources", report->resources->len, CARD_LIMIT);
	     i < shown; i++)
		add_resource(writer, report->resources->pdata[i]);
	for (unsigned i = 0, shown = card_start_list(writer, "objects", report->objects->len, CARD_LIMIT); i < shown;
	     i++)
		add_objects(writer, report->objects->pdata[i]);
}
