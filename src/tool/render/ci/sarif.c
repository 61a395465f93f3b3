#include "tool/render/ci/sarif.h"

#include "tool/render/json/values.h"
#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/error_wording.h"
#include "tool/render/shared/source.h"

#define ROOT_ID "SRCROOT"
#define SCHEMA_URI "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

enum {
	RULE_ERRORS = LEAK_KINDS,
	RULE_OBJECTS = RULE_ERRORS + ERROR_KINDS,
	RULE_GATE,
	RULE_RESOURCES,
	RULE_CRASH = RULE_RESOURCES + RESOURCE_KINDS,
	RULES
};

/* The rules for errors, and the sentences for resources, come from their tables: see rule_at(). */
static const struct rule {
	const char *id, *description;
} rules[RULES] = {
	{ "definite-leak", "No pointer to the block is left." },
	{ "indirect-leak", "Only lost blocks point to the block." },
	{ "possible-leak", "Only pointers into the middle of the block are left." },
	{ "reachable-leak", "The block was still in use at exit." },
	[RULE_OBJECTS] = { "object-lifecycle", "An object was never destroyed, or was destroyed without being alive." },
	[RULE_GATE] = { "gate", "The run failed the gate for a reason that no other result shows." },
	{ "descriptor-leak" },
	{ "stream-leak" },
	{ "mapping-leak" },
	{ "thread-leak" },
	{ "child-leak" },
	{ "crash", "The program died of a fault or an abort." },
};

static struct rule rule_at(int index)
{
	if (index >= RULE_RESOURCES && index < RULE_CRASH)
		return (struct rule){ rules[index].id, resource_wordings[index - RULE_RESOURCES].rule };
	if (index < RULE_ERRORS || index >= RULE_OBJECTS)
		return rules[index];
	return (struct rule){ error_kind_names[index - RULE_ERRORS],
			      error_kind_specs[index - RULE_ERRORS].description };
}

struct writer {
	const struct report *report;
	const char *root;
	json_t *results;
	GHashTable *frames; /* their values, which stacks share and the document owns */
	bool explains_failure;
};

/* Takes `text`. In a message, braces are placeholders and brackets are links. */
static json_t *message_value(char *text)
{
	GString *escaped = g_string_new(text);

	g_string_replace(escaped, "[", "\\[", 0);
	g_string_replace(escaped, "]", "\\]", 0);
	g_string_replace(escaped, "{", "{{", 0);
	g_string_replace(escaped, "}", "}}", 0);
	g_free(text);
	return json_pack("{s:o}", "text", json_values_take_text(g_string_free(escaped, false)));
}

static json_t *uri_value(const char *prefix, const char *path, const char *suffix)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", false);

	return json_sprintf("%s%s%s", prefix, escaped, suffix);
}

static json_t *artifact_value(const char *relative, const char *path)
{
	if (relative)
		return json_pack("{s:o, s:s}", "uri", uri_value("", relative, ""), "uriBaseId", ROOT_ID);
	return json_pack("{s:o}", "uri", uri_value(*path == '/' ? "file://" : "", path, ""));
}

/* Code scanning refuses a result without a file, so the binary is named if there is no source file. */
static json_t *binary_location(const struct writer *writer, const char *path)
{
	return json_pack("{s:{s:o}}", "physicalLocation", "artifactLocation",
			 artifact_value(source_below(writer->root, path), path));
}

static json_t *location_value(const struct writer *writer, const struct frame *frame)
{
	json_t *location = NULL;

	if (frame->file)
		location = json_pack("{s:{s:o, s:o*}}", "physicalLocation", "artifactLocation",
				     artifact_value(source_in_repository(writer->root, frame), frame->file), "region",
				     frame->line ? json_pack("{s:I}", "startLine", (json_int_t)frame->line) : NULL);
	else
		location = frame->module ? binary_location(writer, frame->module->path) : json_object();
	SET(location, "logicalLocations",
	    json_pack("[{s:o, s:s}]", "fullyQualifiedName", json_values_take_text(describe_function(frame, false)),
		      "kind", "function"));
	return location;
}

static json_t *frame_value(const struct writer *writer, const struct frame *frame)
{
	json_t *value = g_hash_table_lookup(writer->frames, frame);

	if (value)
		return json_incref(value);
	value = json_pack("{s:o, s:o*}", "location", location_value(writer, frame), "module",
			  frame->module ? json_values_text(frame->module->name) : NULL);
	g_hash_table_insert(writer->frames, (void *)frame, value);
	return value;
}

static void add_stack(const struct writer *writer, json_t *stacks, const char *title, const struct stack *stack)
{
	if (!stack)
		return;
	json_t *frames = json_array();

	for (unsigned i = 0; i < stack->count; i++)
		json_array_append_new(frames, frame_value(writer, stack->frames[i]));
	json_array_append_new(stacks, json_pack("{s:{s:s}, s:o}", "message", "text", title, "frames", frames));
}

static json_t *add_result(struct writer *writer, int rule, const char *level, char *message, const struct stack *stack)
{
	const struct frame *frame = stack ? source_repository_frame(writer->root, stack) : NULL;
	const struct process *command = writer->report->input.command;
	json_t *result = json_pack("{s:s, s:i, s:s, s:o, s:[]}", "ruleId", rule_at(rule).id, "ruleIndex", rule, "level",
				   level, "message", message_value(message), "stacks");

	frame = frame || !stack ? frame : stack_own_frame(stack);
	if (frame || command)
		SET(result, "locations",
		    json_pack("[o]",
			      frame ? location_value(writer, frame) : binary_location(writer, command->executable)));
	json_array_append_new(writer->results, result);
	return result;
}

static void add_fingerprint(json_t *result, const struct fingerprint *fingerprint)
{
	json_t *value = json_pack("{s:s}", "leaktrace/v1", fingerprint->digits);

	json_object_set(result, "fingerprints", value);
	SET(result, "partialFingerprints", value);
}

static void add_status(const struct writer *writer, json_t *result, enum leak_status status)
{
	static const char *const states[] = {
		[STATUS_NEW] = "new", [STATUS_GROWN] = "updated", [STATUS_KNOWN] = "unchanged"
	};

	if (writer->report->input.baseline)
		SET(result, "baselineState", json_string(states[status]));
}

static void add_leak(struct writer *writer, const struct leak *leak)
{
	bool fails = report_leak_fails(writer->report, leak);
	const char *level = leak_is_accepted(leak) ? "note" : "warning";
	json_t *result = add_result(writer, (int)leak->kind, fails ? "error" : level, describe_leak(leak), leak->stack);

	add_stack(writer, json_object_get(result, "stacks"), "Allocated here", leak->stack);
	add_fingerprint(result, leak->fingerprint);
	add_status(writer, result, leak->status);
	SET(result, "properties",
	    json_pack("{s:o, s:o}", "blocks", json_values_count(leak->amount.blocks), "bytes",
		      json_values_count(leak->amount.bytes)));
	writer->explains_failure |= fails;
}

static void add_error(struct writer *writer, const struct error_finding *finding)
{
	bool fails = report_error_fails(writer->report, finding),
	     is_close = finding->first->record.access == ACCESS_CLOSE;
	json_t *result = add_result(writer, RULE_ERRORS + (int)finding->first->record.kind, fails ? "error" : "warning",
				    describe_error(finding), describe_error_stack(finding));
	json_t *stacks = json_object_get(result, "stacks");

	add_stack(writer, stacks, "Happened here", finding->stack);
	add_stack(writer, stacks, is_close ? "First closed here" : "Freed here", finding->freed);
	add_stack(writer, stacks, is_close ? "Opened here" : "Allocated here", finding->allocated);
	add_fingerprint(result, finding->fingerprint);
	SET(result, "occurrenceCount", json_values_count(MAX(finding->count, 1)));
	writer->explains_failure |= fails;
}

static void add_objects(struct writer *writer, const struct object_finding *objects)
{
	json_t *result = add_result(writer, RULE_OBJECTS, writer->report->objects_fail ? "error" : "warning",
				    describe_objects(objects), objects->stack);

	add_stack(writer, json_object_get(result, "stacks"),
		  objects->first->fate == FATE_UNKNOWN ? "Destroyed here" : "Created here", objects->stack);
	add_fingerprint(result, objects->fingerprint);
	SET(result, "occurrenceCount", json_values_count(MAX(objects->amount.blocks, 1)));
	writer->explains_failure |= writer->report->objects_fail;
}

static void add_resource(struct writer *writer, const struct resource_finding *finding)
{
	bool fails = report_resource_fails(writer->report, finding);
	const char *level = finding->status == STATUS_KNOWN ? "note" : "warning";
	json_t *result = add_result(writer, RULE_RESOURCES + (int)finding->kind, fails ? "error" : level,
				    describe_resource(finding), finding->stack);

	add_stack(writer, json_object_get(result, "stacks"), "Created here", finding->stack);
	add_fingerprint(result, finding->fingerprint);
	add_status(writer, result, finding->status);
	SET(result, "occurrenceCount", json_values_count(finding->amount.blocks));
	writer->explains_failure |= fails;
}

static void add_crash(struct writer *writer, const struct crash_finding *crash)
{
	json_t *result = add_result(writer, RULE_CRASH, report_crashes_are_fatal(writer->report) ? "error" : "warning",
				    describe_crash(crash), crash->stack);

	add_stack(writer, json_object_get(result, "stacks"), "Crashed here", crash->stack);
	add_fingerprint(result, crash->fingerprint);
	SET(result, "occurrenceCount", json_values_count(crash->count));
}

static json_t *tool_value(void)
{
	json_t *list = json_array();

	for (int rule = 0; rule < RULES; rule++)
		json_array_append_new(list, json_pack("{s:s, s:{s:s}}", "id", rule_at(rule).id, "shortDescription",
						      "text", rule_at(rule).description));
	return json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "leaktrace", "version", LEAKTRACE_VERSION, "rules",
			 list);
}

static json_t *notification_value(const char *level, const char *text)
{
	return json_pack("{s:s, s:o}", "level", level, "message", message_value(g_strdup(text)));
}

static json_t *invocation_value(const struct report *report)
{
	bool checked = report->verdict != VERDICT_UNCHECKED;
	json_t *notifications = json_array();

	for (unsigned i = 0; i < report->notices->len; i++)
		json_array_append_new(notifications, notification_value("warning", report->notices->pdata[i]));
	json_array_append_new(notifications, notification_value(checked ? "note" : "error", report->reason));
	return json_pack("{s:b, s:o}", "executionSuccessful", checked, "toolExecutionNotifications", notifications);
}

void render_sarif(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autofree char *root = source_root(report->options);
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	struct writer writer = { .report = report, .root = root, .results = json_array(), .frames = frames };

	for (unsigned i = 0; i < report->errors->len; i++)
		add_error(&writer, report->errors->pdata[i]);
	for (unsigned i = 0; i < report->leaks->len; i++)
		if (((struct leak *)report->leaks->pdata[i])->status != STATUS_LIBRARY_OWNED)
			add_leak(&writer, report->leaks->pdata[i]);
	for (unsigned i = 0; i < report->objects->len; i++)
		add_objects(&writer, report->objects->pdata[i]);
	for (unsigned i = 0; i < report->resources->len; i++)
		add_resource(&writer, report->resources->pdata[i]);
	for (unsigned i = 0; i < report->crashes->len; i++)
		add_crash(&writer, report->crashes->pdata[i]);
	if (report->peak_fails || (report->verdict != VERDICT_PASS && !writer.explains_failure))
		add_result(&writer, RULE_GATE, "error", g_strdup(report->reason), NULL);

	json_t *run = json_pack("{s:o, s:[o], s:{s:{s:o}}, s:o}", "tool", tool_value(), "invocations",
				invocation_value(report), "originalUriBaseIds", ROOT_ID, "uri",
				uri_value("file://", root, root[1] ? "/" : ""), "results", writer.results);

	json_values_write(out, json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", run));
}
