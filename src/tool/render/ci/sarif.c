#include "tool/render/ci/sarif.h"

#include "tool/base/table.h"
#include "tool/render/ci/sarif_places.h"
#include "tool/render/ci/sarif_rules.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_losses.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/describe_tests.h"
#include "tool/render/shared/source.h"

#include <string.h>
#include <zlib.h>

#define SCHEMA_URI "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

/* GitHub shows 5,000 results of a run, and refuses a file of more than 10 MB after gzip. */
enum { RESULT_LIMIT = 5000, COMPRESSED_LIMIT = 9500000 };

enum level { LEVEL_ERROR, LEVEL_WARNING, LEVEL_NOTE };

struct result {
	int rule;
	enum level level;
	const struct stack *stack;             /* or NULL */
	const struct fingerprint *fingerprint; /* or NULL */
	uint64_t weight;                       /* of those at one level, the heaviest are kept */
	json_t *value;
	unsigned rank; /* by importance */
};

struct writer {
	const struct report *report;
	struct sarif_places *places;
	GPtrArray *results;
	bool explains_failure;
};

static void free_result(void *result)
{
	json_decref(((struct result *)result)->value);
	g_free(result);
}

static enum level level_of(bool fails, bool is_accepted)
{
	return fails ? LEVEL_ERROR : is_accepted ? LEVEL_NOTE : LEVEL_WARNING;
}

/* Takes `message`. */
static json_t *add_result(struct writer *writer, struct result result, char *message)
{
	static const char *const levels[] = { "error", "warning", "note" };
	const struct process *command = writer->report->input.command;
	json_t *location = sarif_places_location(writer->places, result.stack, command ? command->executable : NULL);

	result.value =
		json_pack("{s:s, s:i, s:s, s:o, s:[]}", "ruleId", sarif_rules_id(result.rule), "ruleIndex", result.rule,
			  "level", levels[result.level], "message", sarif_places_message(message), "stacks");
	if (location)
		SET(result.value, "locations", json_pack("[o]", location));
	if (result.fingerprint)
		SET(result.value, "fingerprints", json_pack("{s:s}", "leaktrace/v1", result.fingerprint->digits));
	writer->explains_failure |= result.level == LEVEL_ERROR && result.rule != RULE_CRASH;
	g_ptr_array_add(writer->results, g_memdup2(&result, sizeof result));
	return result.value;
}

static void add_tests(struct writer *writer, json_t *result, const GArray *tests)
{
	g_autofree char *names = describe_tests(tests);

	if (names)
		sarif_places_add_sentence(writer->places, result, names, NULL);
}

static void add_injection(struct writer *writer, json_t *result, const struct injection *injection)
{
	g_autofree char *text = describe_injection(writer->report, injection);

	if (!text)
		return;
	sarif_places_add_sentence(writer->places, result, text, injection->stack);
	sarif_places_add_stack(writer->places, result, "This call failed", injection->stack);
}

static void add_status(const struct writer *writer, json_t *result, enum leak_status status)
{
	static const char *const states[] = {
		[STATUS_NEW] = "new", [STATUS_GROWN] = "updated", [STATUS_KNOWN] = "unchanged"
	};

	if (writer->report->input.baseline)
		SET(result, "baselineState", json_string(states[status]));
}

/* Only the commonest loss has flows, which keeps a result within GitHub's limit on their steps. */
static void add_losses(struct writer *writer, json_t *result, const struct leak *leak)
{
	const struct loss *commonest = describe_main_loss(leak);

	for (unsigned i = 0; leak->losses && i < leak->losses->len; i++) {
		const struct loss *loss = leak->losses->pdata[i];
		g_autofree char *text = g_strconcat(i ? "another of these blocks: " : "", loss->text, NULL);

		sarif_places_add_sentence(writer->places, result, text, loss->stack);
	}
	if (commonest) {
		sarif_places_add_stack(writer->places, result, "Still held here", commonest->before);
		sarif_places_add_stack(writer->places, result, commonest->before ? "No longer held here" : "Lost here",
				       commonest->stack);
	}
}

static void add_leak(struct writer *writer, const struct leak *leak)
{
	enum level level = level_of(report_leak_fails(writer->report, leak), leak_is_accepted(leak));
	/* The definite leak that holds an indirect one mentions it too. */
	uint64_t weight = leak->kind == LEAK_INDIRECT ? 0 : leak->amount.bytes + leak->held.bytes;
	json_t *result =
		add_result(writer, (struct result){ (int)leak->kind, level, leak->stack, leak->fingerprint, weight },
			   describe_leak(leak));

	sarif_places_add_stack(writer->places, result, "Allocated here", leak->stack);
	add_losses(writer, result, leak);
	add_injection(writer, result, leak->injection);
	add_tests(writer, result, leak->tests);
	add_status(writer, result, leak->status);
	SET(result, "properties",
	    json_pack("{s:o, s:o}", "blocks", json_values_count(leak->amount.blocks), "bytes",
		      json_values_count(leak->amount.bytes)));
}

static void add_error(struct writer *writer, const struct error_finding *finding)
{
	bool is_close = finding->first->record.access == ACCESS_CLOSE;
	json_t *result = add_result(writer,
				    (struct result){ RULE_ERRORS + (int)finding->first->record.kind,
						     level_of(report_error_fails(writer->report, finding), false),
						     describe_error_stack(finding), finding->fingerprint, UINT64_MAX },
				    describe_error(finding));

	sarif_places_add_stack(writer->places, result, "Happened here", finding->stack);
	sarif_places_add_stack(writer->places, result, is_close ? "First closed here" : "Freed here", finding->freed);
	sarif_places_add_stack(writer->places, result, is_close ? "Opened here" : "Allocated here", finding->allocated);
	add_injection(writer, result, finding->first->injection);
	add_tests(writer, result, finding->tests);
	SET(result, "occurrenceCount", json_values_count(MAX(finding->count, 1)));
}

static void add_objects(struct writer *writer, const struct object_finding *objects)
{
	json_t *result = add_result(writer,
				    (struct result){ RULE_OBJECTS, level_of(writer->report->objects_fail, false),
						     objects->stack, objects->fingerprint, UINT64_MAX },
				    describe_objects(objects));

	sarif_places_add_stack(writer->places, result,
			       objects->first->fate == FATE_UNKNOWN ? "Destroyed here" : "Created here",
			       objects->stack);
	SET(result, "occurrenceCount", json_values_count(MAX(objects->amount.blocks, 1)));
}

static void add_resource(struct writer *writer, const struct resource_finding *finding)
{
	enum level level = level_of(report_resource_fails(writer->report, finding), finding->status == STATUS_KNOWN);
	json_t *result = add_result(writer,
				    (struct result){ RULE_RESOURCES + (int)finding->kind, level, finding->stack,
						     finding->fingerprint, UINT64_MAX },
				    describe_resource(finding));

	sarif_places_add_stack(writer->places, result, "Created here", finding->stack);
	add_injection(writer, result, finding->first->process->injection);
	add_tests(writer, result, finding->tests);
	add_status(writer, result, finding->status);
	SET(result, "occurrenceCount", json_values_count(finding->amount.blocks));
}

static void add_crash(struct writer *writer, const struct crash_finding *crash)
{
	json_t *result =
		add_result(writer,
			   (struct result){ RULE_CRASH, level_of(report_crash_is_fatal(writer->report, crash), false),
					    crash->stack, crash->fingerprint, UINT64_MAX },
			   describe_crash(crash));

	writer->explains_failure |= crash->fails;
	sarif_places_add_stack(writer->places, result, "Crashed here", crash->stack);
	add_injection(writer, result, crash->injection);
	add_tests(writer, result, crash->tests);
	SET(result, "occurrenceCount", json_values_count(crash->count));
}

static const char *digits_of(const struct result *result)
{
	return result->fingerprint ? result->fingerprint->digits : "gate";
}

static int compare_sites(const struct result *left, const struct result *right)
{
	return left->rule != right->rule ? left->rule - right->rule : strcmp(digits_of(left), digits_of(right));
}

static int by_site_and_lines(const void *first, const void *second)
{
	const struct result *left = *(void *const *)first, *right = *(void *const *)second;
	int order = compare_sites(left, right);

	for (unsigned i = 0; !order && left->stack && right->stack && i < MIN(left->stack->count, right->stack->count);
	     i++)
		order = -table_descending(left->stack->frames[i]->line, right->stack->frames[i]->line);
	return order;
}

static GPtrArray *sorted(GPtrArray *results, GCompareFunc compare)
{
	GPtrArray *copy = g_ptr_array_new();

	g_ptr_array_extend(copy, results, NULL, NULL);
	g_ptr_array_sort(copy, compare);
	return copy;
}

/*
 * To GitHub, results of one rule and file are the same alert if their primaryLocationLineHash is. Its uploader would
 * hash the line's text, and so merge all callers of a function. Results that differ only in lines are numbered in the
 * order of those, which stays as it is when lines move or sizes change.
 */
static void identify_results(GPtrArray *results)
{
	g_autoptr(GPtrArray) ordered = sorted(results, by_site_and_lines);

	for (unsigned i = 0, number = 0; i < ordered->len; i++) {
		const struct result *result = ordered->pdata[i];

		number = i && compare_sites(ordered->pdata[i - 1], result) == 0 ? number + 1 : 1;
		SET(result->value, "partialFingerprints",
		    json_pack("{s:s*, s:o}", "leaktrace/v1", result->fingerprint ? digits_of(result) : NULL,
			      "primaryLocationLineHash", json_sprintf("%s:%u", digits_of(result), number)));
	}
}

static int by_importance(const void *first, const void *second)
{
	const struct result *left = *(void *const *)first, *right = *(void *const *)second;

	return left->level != right->level ? (int)left->level - (int)right->level
					   : table_descending(left->weight, right->weight);
}

static void rank_results(GPtrArray *results)
{
	g_autoptr(GPtrArray) ordered = sorted(results, by_importance);

	for (unsigned i = 0; i < ordered->len; i++)
		((struct result *)ordered->pdata[i])->rank = i;
}

static json_t *notification_value(const char *level, const char *text)
{
	return json_pack("{s:s, s:o}", "level", level, "message", sarif_places_message(g_strdup(text)));
}

static json_t *invocation_value(const struct report *report, unsigned left_out)
{
	bool checked = report->verdict != VERDICT_UNCHECKED;
	json_t *notifications = json_array();
	g_autofree char *cut = g_strdup_printf("%s left out, to stay within GitHub's limits; the JSON report has all",
					       COUNT(left_out, "lesser result"));

	for (unsigned i = 0; i < report->notices->len; i++)
		json_array_append_new(notifications, notification_value("warning", report->notices->pdata[i]));
	if (left_out)
		json_array_append_new(notifications, notification_value("warning", cut));
	json_array_append_new(notifications, notification_value(checked ? "note" : "error", report->reason));
	return json_pack("{s:b, s:o}", "executionSuccessful", checked, "toolExecutionNotifications", notifications);
}

static json_t *document_value(const struct writer *writer, unsigned kept)
{
	json_t *results = json_array();

	for (unsigned i = 0; i < writer->results->len; i++)
		if (((struct result *)writer->results->pdata[i])->rank < kept)
			json_array_append(results, ((struct result *)writer->results->pdata[i])->value);

	json_t *tool = json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "leaktrace", "version", LEAKTRACE_VERSION,
				 "rules", sarif_rules_value());
	json_t *run =
		json_pack("{s:o, s:[o], s:o, s:s, s:o}", "tool", tool, "invocations",
			  invocation_value(writer->report, writer->results->len - kept), "originalUriBaseIds",
			  sarif_places_bases(writer->places), "columnKind", "unicodeCodePoints", "results", results);

	return json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", run);
}

/* At gzip's usual level. */
static size_t compressed_size(const char *text, size_t size)
{
	uLongf room = compressBound(size);
	Bytef *compressed = g_malloc(room);

	compress(compressed, &room, (const Bytef *)text, size);
	g_free(compressed);
	return room;
}

/* Without indentation, which would be most of the file. */
static void write_what_fits(FILE *out, const struct writer *writer)
{
	for (unsigned kept = MIN(writer->results->len, RESULT_LIMIT);;) {
		json_t *document = document_value(writer, kept);
		g_autofree char *text = json_dumps(document, JSON_COMPACT);
		size_t size = strlen(text);

		json_decref(document);
		size = size > COMPRESSED_LIMIT ? compressed_size(text, size) : size;
		if (size <= COMPRESSED_LIMIT || !kept)
			return (void)fprintf(out, "%s\n", text);
		kept = (unsigned)(kept * 0.95 * COMPRESSED_LIMIT / (double)size);
	}
}

void render_sarif(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autofree char *root = source_root(report->options);
	g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(free_result);
	struct writer writer = { report, sarif_places_new(root), results };

	for (unsigned i = 0; i < report->errors->len; i++)
		add_error(&writer, report->errors->pdata[i]);
	for (unsigned i = 0; i < report->leaks->len; i++)
		if (((struct leak *)report->leaks->pdata[i])->status != STATUS_LIBRARY_OWNED &&
		    !report_omits_leak(report, report->leaks->pdata[i]))
			add_leak(&writer, report->leaks->pdata[i]);
	for (unsigned i = 0; i < report->objects->len; i++)
		add_objects(&writer, report->objects->pdata[i]);
	for (unsigned i = 0; i < report->resources->len; i++)
		add_resource(&writer, report->resources->pdata[i]);
	for (unsigned i = 0; i < report->crashes->len; i++)
		add_crash(&writer, report->crashes->pdata[i]);
	if (report->peak_fails || (report->verdict != VERDICT_PASS && !writer.explains_failure))
		add_result(&writer, (struct result){ RULE_GATE, LEVEL_ERROR, .weight = UINT64_MAX },
			   g_strdup(report->reason));
	identify_results(results);
	rank_results(results);
	write_what_fits(out, &writer);
	sarif_places_free(writer.places);
}
