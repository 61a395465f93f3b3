/* The JSON report. docs/formats.md describes it; within a schema number, fields are only ever added. */
#include "tool/render/json/report.h"

#include "tool/render/json/annotations.h"
#include "tool/render/json/memory.h"
#include "tool/render/json/values.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/error_wording.h"

/* Stacks share most of their frames, and so can the document. */
struct writer {
	const struct report *report;
	GHashTable *frames;
};

static json_t *frame_value(struct writer *writer, const struct frame *frame)
{
	json_t *value = g_hash_table_lookup(writer->frames, frame);

	if (value)
		return json_incref(value);
	value = json_object();
	SET(value, "function", json_values_text(frame->function));
	SET(value, "file", json_values_text(frame->file));
	SET(value, "line", frame->line ? json_integer(frame->line) : json_null());
	SET(value, "module", json_values_text(frame->module ? frame->module->path : NULL));
	SET(value, "offset", frame->module ? json_values_count(frame->offset) : json_null());
	SET(value, "language", json_values_text(language_names[frame->language]));
	if (frame->inlined)
		SET(value, "inlined", json_true());
	if (frame->tail_call)
		SET(value, "tail_call", json_true());
	g_hash_table_insert(writer->frames, (void *)frame, value);
	return value;
}

static json_t *stack_value(struct writer *writer, const struct stack *stack)
{
	json_t *frames = json_array();

	for (unsigned i = 0; stack && i < stack->count; i++)
		json_array_append_new(frames, frame_value(writer, stack->frames[i]));
	return frames;
}

static void add_stack(struct writer *writer, json_t *finding, const struct stack *stack)
{
	const struct frame *origin = stack ? stack_origin_frame(stack) : NULL;
	unsigned index = 0;

	while (origin && stack->frames[index] != origin)
		index++;
	SET(finding, "marked_frame", origin ? json_integer(index) : json_null());
	SET(finding, "stack", stack_value(writer, stack));
}

static json_t *pids_value(const struct process_set *seen_in)
{
	json_t *pids = json_array();

	for (unsigned i = 0; i < seen_in->count; i++)
		json_array_append_new(pids, json_integer(seen_in->processes[i]->pid));
	return pids;
}

static json_t *tests_value(const GArray *tests)
{
	json_t *list = json_array();

	for (unsigned i = 0; tests && i < tests->len; i++) {
		const struct test_share *test = &g_array_index(tests, struct test_share, i);
		json_t *value = json_pack("{s:o}", "name", json_values_text(test->name));

		json_object_update_new(value, json_values_amount(test->amount));
		json_array_append_new(list, value);
	}
	return list;
}

static json_t *heap_value(const struct trace_summary *summary)
{
	struct trace_amount live = amount_less(summary->allocated, summary->freed);
	json_t *heap = json_object();

	SET(heap, "allocations", json_values_count(summary->allocated.blocks));
	SET(heap, "frees", json_values_count(summary->freed.blocks));
	SET(heap, "bytes_allocated", json_values_count(summary->allocated.bytes));
	SET(heap, "bytes_freed", json_values_count(summary->freed.bytes));
	SET(heap, "live_blocks", json_values_count(live.blocks));
	SET(heap, "live_bytes", json_values_count(live.bytes));
	SET(heap, "peak_blocks", json_values_count(summary->peak.blocks));
	SET(heap, "peak_bytes", json_values_count(summary->peak.bytes));
	return heap;
}

static json_t *totals_value(const struct totals *totals)
{
	json_t *value = json_object();

	for (int kind = 0; kind < LEAK_KINDS; kind++)
		SET(value, leak_kind_names[kind], json_values_amount(totals->kinds[kind]));
	SET(value, "suppressed", json_values_amount(totals->suppressed));
	return value;
}

static json_t *allocator_value(const char *name, const struct trace_summary *summary)
{
	json_t *value = json_object();

	SET(value, "name", json_values_text(name));
	SET(value, "in_use_bytes", json_values_count(summary->allocator_in_use));
	SET(value, "active_bytes", json_values_count(summary->allocator_active));
	SET(value, "resident_bytes", json_values_count(summary->allocator_resident));
	SET(value, "retained_bytes", json_values_count(summary->allocator_retained));
	SET(value, "fragmentation",
	    summary->allocator_resident ? json_real(describe_fragmentation(summary)) : json_null());
	return value;
}

static json_t *loss_value(struct writer *writer, const struct loss *loss)
{
	static const char *const ways[LOSS_WAYS] = { "unknown", "holder-freed", "overwritten", "returned" };
	json_t *value = json_pack("{s:s}", "how", ways[loss->way]), *notes = json_array(), *holder = json_object();

	for (unsigned i = 0; i < loss->notes->len; i++)
		json_array_append_new(notes, json_values_text(loss->notes->pdata[i]));
	SET(holder, "allocated", stack_value(writer, loss->allocated));
	SET(holder, "offset", loss->allocated ? json_integer(loss->offset) : json_null());
	SET(holder, "member", json_values_text(loss->member));
	SET(holder, "expression", json_values_text(loss->expression));
	SET(value, "description", json_values_text(loss->text));
	SET(value, "notes", notes);
	SET(value, "holder", holder);
	SET(value, "stack", stack_value(writer, loss->stack));
	if (loss->before)
		SET(value, "before", stack_value(writer, loss->before));
	return value;
}

static json_t *losses_value(struct writer *writer, const GPtrArray *losses)
{
	json_t *value = loss_value(writer, losses->pdata[0]), *others = json_array();

	for (unsigned i = 1; i < losses->len; i++)
		json_array_append_new(others, loss_value(writer, losses->pdata[i]));
	SET(value, "others", others);
	return value;
}

static void add_injection(struct writer *writer, json_t *finding, const struct injection *injection)
{
	if (!injection)
		return;
	json_t *value = json_pack("{s:s?, s:s?, s:s}", "function", injection->stack->heap_function, "errno",
				  describe_errno(injection), "key", describe_key(injection->key).text);

	add_stack(writer, value, injection->stack);
	SET(finding, "injected", value);
}

static json_t *search_value(const struct trace_search *search)
{
	json_t *value = json_object();

	SET(value, "contexts", json_values_count(search->contexts));
	SET(value, "tried", json_values_count(search->tried));
	SET(value, "gave_up", json_values_count(search->gave_up));
	SET(value, "timed_out", json_values_count(search->timed_out));
	SET(value, "not_reached", json_values_count(search->not_reached));
	SET(value, "not_repeated", json_values_count(search->not_repeated));
	SET(value, "interrupted", json_boolean(search->flags & SEARCH_INTERRUPTED));
	return value;
}

static json_t *leak_value(struct writer *writer, const struct leak *leak)
{
	json_t *value = json_pack("{s:s}", "kind", leak_kind_names[leak->kind]);

	json_object_update_new(value, json_values_amount(leak->amount));
	SET(value, "allocator", json_values_text(leak->stack->heap_function));
	SET(value, "fingerprint", json_string(leak->fingerprint->digits));
	SET(value, "status", json_string(leak_is_accepted(leak) ? "known" : "new"));
	SET(value, "grown", json_boolean(leak->status == STATUS_GROWN));
	SET(value, "estimated", json_boolean(leak->estimated));
	SET(value, "holds", json_values_amount(leak->held));
	SET(value, "pids", pids_value(&leak->seen_in));
	SET(value, "tests", tests_value(leak->tests));
	json_annotations_add_leak_scopes(value, writer->report, leak);
	SET(value, "stack_complete", json_boolean(leak->stack->end == STACK_COMPLETE));
	add_stack(writer, value, leak->stack);
	add_injection(writer, value, leak->injection);
	if (leak->losses)
		SET(value, "lost", losses_value(writer, leak->losses));
	return value;
}

static json_t *thread_value(int tid)
{
	return tid ? json_integer(tid) : json_null();
}

static json_t *block_value(struct writer *writer, const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	json_t *block = error->place == PLACE_BLOCK ? json_object() : NULL;

	if (!block)
		return json_null();
	SET(block, "size", json_values_count(error->size));
	SET(block, "offset", json_integer((json_int_t)(error->address - error->block)));
	SET(block, "allocator", json_values_text(finding->allocated ? finding->allocated->heap_function : NULL));
	SET(block, "allocated", stack_value(writer, finding->allocated));
	SET(block, "freed", stack_value(writer, finding->freed));
	SET(block, "allocated_thread", thread_value(error->allocated_tid));
	SET(block, "freed_thread", thread_value(error->freed_tid));
	return block;
}

static json_t *events_value(struct writer *writer, const GArray *events)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < events->len; i++) {
		const struct heap_event *event = &g_array_index(events, struct heap_event, i);
		const struct stack *stack = contexts_stack(writer->report->input.model->contexts, event->site);
		const struct frame *origin = stack ? stack_origin_frame(stack) : NULL;

		json_array_append_new(list,
				      json_pack("{s:s, s:o, s:o, s:o}", "event", event->is_free ? "free" : "allocation",
						"address", json_values_count(event->address), "size",
						json_values_count(event->size), "allocated_in",
						origin ? frame_value(writer, origin) : json_null()));
	}
	return list;
}

static json_t *error_value(struct writer *writer, const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	json_t *value = json_pack("{s:s, s:s}", "kind", error_kind_names[error->kind], "access",
				  error_access_specs[error->access].name);

	SET(value, "message", json_values_take_text(describe_error(finding)));
	SET(value, "count", json_values_count(finding->count));
	SET(value, "fingerprint", json_string(finding->fingerprint->digits));
	SET(value, "address", json_values_count(error->address));
	SET(value, "descriptor", error->access == ACCESS_CLOSE ? json_values_count(error->address) : json_null());
	SET(value, "thread", thread_value(error->tid));
	SET(value, "pids", pids_value(&finding->seen_in));
	SET(value, "tests", tests_value(finding->tests));
	add_stack(writer, value, finding->stack);
	add_injection(writer, value, finding->first->injection);
	SET(value, "block", block_value(writer, finding));
	SET(value, "last_events", events_value(writer, finding->first->events));
	return value;
}

/* Takes `list`. */
static json_t *texts_value(GPtrArray *list)
{
	json_t *texts = json_array();

	for (unsigned i = 0; i < list->len; i++)
		json_array_append_new(texts, json_values_text(list->pdata[i]));
	g_ptr_array_unref(list);
	return texts;
}

static json_t *resource_value(struct writer *writer, const struct resource_finding *finding)
{
	enum { LISTED_NAMES = 16 };
	json_t *value = json_pack("{s:s}", "kind", resource_kind_names[finding->kind]);
	json_t *scopes = texts_value(describe_resource_scopes(finding, LISTED_NAMES));

	SET(value, "count", json_values_count(finding->amount.blocks));
	SET(value, "bytes", json_values_count(finding->amount.bytes));
	SET(value, "description", json_values_text(finding->first->description));
	SET(value, "descriptions", texts_value(describe_resource_descriptions(finding, LISTED_NAMES)));
	SET(value, "function", json_values_text(finding->stack ? finding->stack->heap_function : NULL));
	SET(value, "fingerprint", json_string(finding->fingerprint->digits));
	SET(value, "status", json_string(finding->status == STATUS_KNOWN ? "known" : "new"));
	SET(value, "grown", json_boolean(finding->status == STATUS_GROWN));
	SET(value, "crashed", json_boolean(finding->first->is_cut_short));
	SET(value, "pids", pids_value(&finding->seen_in));
	SET(value, "tests", tests_value(finding->tests));
	SET(value, "scope", json_array_size(scopes) ? json_incref(json_array_get(scopes, 0)) : json_null());
	SET(value, "scopes", scopes);
	add_injection(writer, value, finding->first->process->injection);
	add_stack(writer, value, finding->stack);
	return value;
}

static json_t *crash_value(struct writer *writer, const struct crash_finding *finding)
{
	const struct trace_crash *crash = &finding->first->record;
	json_t *value = json_pack("{s:i}", "signal", crash->signal);

	SET(value, "address", json_values_count(crash->address));
	SET(value, "message", json_values_take_text(describe_crash(finding)));
	SET(value, "count", json_values_count(finding->count));
	SET(value, "fingerprint", json_string(finding->fingerprint->digits));
	SET(value, "thread", thread_value(crash->tid));
	SET(value, "hang", json_boolean(finding->injection && finding->injection->is_hang));
	add_injection(writer, value, finding->injection);
	SET(value, "pids", pids_value(&finding->seen_in));
	SET(value, "tests", tests_value(finding->tests));
	add_stack(writer, value, finding->stack);
	return value;
}

static void add_resources(struct writer *writer, json_t *document)
{
	const struct report *report = writer->report;
	json_t *resources = json_array(), *totals = json_object(), *crashes = json_array();

	for (unsigned i = 0; i < report->resources->len; i++)
		json_array_append_new(resources, resource_value(writer, report->resources->pdata[i]));
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		SET(totals, resource_kind_names[kind],
		    report->tracked & FINDING_OF_RESOURCE(kind)
			    ? json_pack("{s:o, s:o}", "count", json_values_count(report->resource_totals[kind].blocks),
					"bytes", json_values_count(report->resource_totals[kind].bytes))
			    : json_null());
	for (unsigned i = 0; i < report->crashes->len; i++)
		json_array_append_new(crashes, crash_value(writer, report->crashes->pdata[i]));
	SET(document, "resources", resources);
	SET(document, "resource_totals", totals);
	SET(document, "crashes", crashes);
}

static json_t *process_value(const struct process *process)
{
	json_t *value = json_pack("{s:i, s:i}", "pid", process->pid, "parent", process->parent),
	       *command = json_array();
	bool exited = process->traced && process->record.ending == ENDING_EXIT;
	bool signalled = process->traced && process->record.ending == ENDING_SIGNAL;

	for (char **word = process->command; *word; word++)
		json_array_append_new(command, json_values_text(*word));
	SET(value, "command", command);
	SET(value, "executable", json_values_text(process->executable));
	SET(value, "gated", json_boolean(process_is_gated(process)));
	SET(value, "gated_because", json_values_take_text(process_explain_gating(process)));
	SET(value, "forked", json_boolean(process->record.flags & PROCESS_FORKED));
	SET(value, "state", json_string(process_state_name(process)));
	SET(value, "reason", json_values_text(process->reason));
	SET(value, "exit_status", exited ? json_integer(process->record.status) : json_null());
	SET(value, "signal", signalled ? json_integer(process->record.status) : json_null());
	SET(value, "heap", heap_value(&process->summary));
	SET(value, "totals", totals_value(&process->totals));
	SET(value, "allocator", allocator_value(process->allocator, &process->summary));
	return value;
}

static json_t *entry_value(const struct suppression *entry)
{
	return json_pack("{s:o, s:o, s:i}", "name", json_values_text(entry->name), "file",
			 json_values_text(entry->file), "line", (int)entry->line);
}

static json_t *suppressions_value(const struct report *report)
{
	const GPtrArray *entries = report->input.suppressions;
	json_t *used = json_array(), *unused = json_array();

	for (unsigned i = 0; i < report->used_suppressions->len; i++) {
		const struct suppression_use *use = report->used_suppressions->pdata[i];
		json_t *value = entry_value(use->entry);

		json_object_update_new(value, json_values_amount(use->amount));
		SET(value, "errors", json_values_count(use->errors));
		SET(value, "resources", json_values_count(use->resources));
		json_array_append_new(used, value);
	}
	for (unsigned i = 0; i < entries->len; i++)
		if (!((struct suppression *)entries->pdata[i])->used)
			json_array_append_new(unused, entry_value(entries->pdata[i]));
	return json_pack("{s:o, s:o}", "used", used, "unused", unused);
}

static json_t *baseline_value(const struct report *report)
{
	if (!report->input.baseline)
		return json_null();
	json_t *fixed = json_array();

	for (unsigned i = 0; i < report->fixed->len; i++) {
		const struct fingerprint *fingerprint = ((struct baseline_entry *)report->fixed->pdata[i])->fingerprint;

		json_array_append_new(fixed, json_pack("{s:s, s:o}", "fingerprint", fingerprint->digits, "functions",
						       json_values_text(fingerprint->functions)));
	}
	return json_pack("{s:o, s:o, s:o}", "known", json_values_amount(report->known), "new",
			 json_values_amount(report->charged), "fixed", fixed);
}

static json_t *stack_for_annotation(void *writer, const struct stack *stack)
{
	return stack_value(writer, stack);
}

static void add_lists(struct writer *writer, json_t *document)
{
	const struct report *report = writer->report;
	const GPtrArray *all_processes = report->input.model->processes;
	json_t *leaks = json_array(), *errors = json_array(), *processes = json_array(), *notices = json_array();

	for (unsigned i = 0; i < report->leaks->len; i++)
		json_array_append_new(leaks, leak_value(writer, report->leaks->pdata[i]));
	for (unsigned i = 0; i < report->errors->len; i++)
		json_array_append_new(errors, error_value(writer, report->errors->pdata[i]));
	for (unsigned i = 0; i < all_processes->len; i++)
		json_array_append_new(processes, process_value(all_processes->pdata[i]));
	for (unsigned i = 0; i < report->notices->len; i++)
		json_array_append_new(notices, json_values_text(report->notices->pdata[i]));
	SET(document, "leaks", leaks);
	SET(document, "errors", errors);
	add_resources(writer, document);
	SET(document, "processes", processes);
	json_annotations_add(document, report, stack_for_annotation, writer);
	SET(document, "notices", notices);
}

json_t *json_report_stack(const struct stack *stack)
{
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);

	return stack_value(&(struct writer){ .frames = frames }, stack);
}

json_t *json_report(const struct report *report)
{
	const struct trace_summary *summary = &report->summary;
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	json_t *document = json_pack("{s:i, s:s}", "schema", JSON_SCHEMA, "verdict", verdict_names[report->verdict]);

	SET(document, "reason", json_values_text(report->reason));
	SET(document, "heap", heap_value(summary));
	SET(document, "totals", totals_value(&report->totals));
	add_lists(&(struct writer){ report, frames }, document);
	SET(document, "allocator",
	    allocator_value(report->peak_process ? report->peak_process->allocator : NULL, summary));
	SET(document, "memory", json_memory(report->input.model));
	SET(document, "guards",
	    json_pack("{s:o, s:o}", "guarded", json_values_count(summary->guarded), "unguarded",
		      json_values_count(summary->unguarded)));
	SET(document, "stacks",
	    json_pack("{s:o, s:o, s:o}", "sample", json_values_count(report->sample), "shortened",
		      json_values_count(summary->shortened_stacks), "verified",
		      json_values_count(summary->verified_stacks)));
	SET(document, "suppressions", suppressions_value(report));
	SET(document, "baseline", baseline_value(report));
	if (report->input.model->search_command)
		SET(document, "injection", search_value(&report->input.model->search));
	return document;
}

void render_json(FILE *out, const void *report)
{
	json_values_write(out, json_report(report));
}
