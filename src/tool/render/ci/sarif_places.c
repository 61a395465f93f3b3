#include "tool/render/ci/sarif_places.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/source.h"

#include <string.h>

#define ROOT_ID "SRCROOT"

/* GitHub shows 1,000 steps of all of a result's flows, of which there are at most five. */
enum { FLOW_LIMIT = 200 };

struct sarif_places {
	const char *root;
	GHashTable *frames, *steps; /* by frame */
};

static GHashTable *new_cache(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
}

struct sarif_places *sarif_places_new(const char *root)
{
	struct sarif_places places = { root, new_cache(), new_cache() };

	return g_memdup2(&places, sizeof places);
}

void sarif_places_free(struct sarif_places *places)
{
	g_hash_table_unref(places->frames);
	g_hash_table_unref(places->steps);
	g_free(places);
}

/* In a message, braces are placeholders and brackets are links. Takes `text`. */
static char *escape(char *text)
{
	GString *escaped = g_string_new(text);

	g_string_replace(escaped, "[", "\\[", 0);
	g_string_replace(escaped, "]", "\\]", 0);
	g_string_replace(escaped, "{", "{{", 0);
	g_string_replace(escaped, "}", "}}", 0);
	g_free(text);
	return g_string_free(escaped, false);
}

json_t *sarif_places_message(char *text)
{
	return json_pack("{s:o}", "text", json_values_take_text(escape(text)));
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

json_t *sarif_places_bases(const struct sarif_places *places)
{
	return json_pack("{s:{s:o}}", ROOT_ID, "uri", uri_value("file://", places->root, places->root[1] ? "/" : ""));
}

/* Code scanning refuses a result without a file, so the binary is named if there is no source file. */
static json_t *binary_location(const struct sarif_places *places, const char *path)
{
	return json_pack("{s:{s:o}}", "physicalLocation", "artifactLocation",
			 artifact_value(source_below(places->root, path), path));
}

/* The columns of a line's code, if its source is at hand. Without them a region is the whole line. */
static void add_columns(json_t *region, const struct frame *frame)
{
	g_autofree char *quoted = source_line(frame);
	g_autoptr(GMappedFile) file = quoted && *quoted ? g_mapped_file_new(frame->file, false, NULL) : NULL;
	const char *at = file ? g_mapped_file_get_contents(file) : NULL;
	const char *end = at ? at + g_mapped_file_get_length(file) : NULL;
	int indentation = 0, length = 0;

	for (unsigned line = 1; at && line < frame->line; line++) {
		at = memchr(at, '\n', (size_t)(end - at));
		at = at ? at + 1 : NULL;
	}
	if (!at)
		return;
	for (; at < end && *at != '\n' && *at != '\r'; at++) {
		indentation += indentation == length && (*at == ' ' || *at == '\t');
		length += (*at & 0xc0) != 0x80; /* code points of UTF-8 */
	}
	json_object_update_new(region, json_pack("{s:i, s:I, s:i}", "startColumn", indentation + 1, "endLine",
						 (json_int_t)frame->line, "endColumn", length + 1));
}

static json_t *new_location(const struct sarif_places *places, const struct frame *frame)
{
	json_t *location = NULL;

	if (frame->file) {
		const char *relative = source_in_repository(places->root, frame);
		json_t *region = frame->line ? json_pack("{s:I}", "startLine", (json_int_t)frame->line) : NULL;

		if (region && relative)
			add_columns(region, frame);
		location = json_pack("{s:{s:o, s:o*}}", "physicalLocation", "artifactLocation",
				     artifact_value(relative, frame->file), "region", region);
	} else {
		location = frame->module ? binary_location(places, frame->module->path) : json_object();
	}
	SET(location, "logicalLocations",
	    json_pack("[{s:o, s:s}]", "fullyQualifiedName", json_values_take_text(describe_function(frame, false)),
		      "kind", "function"));
	return location;
}

/* The cache keeps its reference, here and in the next two. */
static json_t *frame_value(struct sarif_places *places, const struct frame *frame)
{
	json_t *value = g_hash_table_lookup(places->frames, frame);

	if (!value) {
		value = json_pack("{s:o, s:o*}", "location", new_location(places, frame), "module",
				  frame->module ? json_values_text(frame->module->name) : NULL);
		g_hash_table_insert(places->frames, (void *)frame, value);
	}
	return value;
}

static json_t *location_of(struct sarif_places *places, const struct frame *frame)
{
	return json_object_get(frame_value(places, frame), "location");
}

static json_t *new_step(struct sarif_places *places, const struct frame *frame, const char *title)
{
	g_autofree char *function = describe_function(frame, true);

	return json_pack(
		"{s:{s:O, s:o}}", "location", "physicalLocation",
		json_object_get(location_of(places, frame), "physicalLocation"), "message",
		sarif_places_message(title ? g_strconcat(title, ", in ", function, NULL) : g_strdup(function)));
}

static json_t *step_value(struct sarif_places *places, const struct frame *frame)
{
	json_t *value = g_hash_table_lookup(places->steps, frame);

	if (!value)
		g_hash_table_insert(places->steps, (void *)frame, value = new_step(places, frame, NULL));
	return value;
}

json_t *sarif_places_location(struct sarif_places *places, const struct stack *stack, const char *executable)
{
	const struct frame *frame = stack ? source_repository_frame(places->root, stack) : NULL;

	frame = frame || !stack ? frame : stack_origin_frame(stack);
	if (frame && (frame->file || frame->module))
		return json_incref(location_of(places, frame));
	return executable ? binary_location(places, executable) : NULL;
}

/* A flow runs inwards from main, or from the test. Its last step says what happened, since GitHub shows no title. */
static json_t *steps_value(struct sarif_places *places, const char *title, const struct stack *stack)
{
	json_t *steps = json_array();

	for (unsigned i = 0, end = stack_test_length(stack); i < end && json_array_size(steps) < FLOW_LIMIT; i++) {
		const struct frame *frame = stack->frames[i];

		if ((frame->file || frame->module) && (!i || frame != stack->frames[i - 1]))
			json_array_insert_new(steps, 0,
					      json_array_size(steps) ? json_incref(step_value(places, frame))
								     : new_step(places, frame, title));
	}
	return steps;
}

static void append_to(json_t *result, const char *key, json_t *value)
{
	if (!json_object_get(result, key))
		SET(result, key, json_array());
	json_array_append_new(json_object_get(result, key), value);
}

void sarif_places_add_stack(struct sarif_places *places, json_t *result, const char *title, const struct stack *stack)
{
	if (!stack)
		return;
	json_t *frames = json_array(), *steps = steps_value(places, title, stack);
	json_t *message = sarif_places_message(g_strdup(title));

	for (unsigned i = 0; i < stack->count; i++)
		json_array_append(frames, frame_value(places, stack->frames[i]));
	if (json_array_size(steps))
		append_to(result, "codeFlows",
			  json_pack("{s:O, s:[{s:O}]}", "message", message, "threadFlows", "locations", steps));
	append_to(result, "stacks", json_pack("{s:o, s:o}", "message", message, "frames", frames));
	json_decref(steps);
}

static json_t *related_location(struct sarif_places *places, const struct stack *stack, size_t id)
{
	json_t *shared = stack ? sarif_places_location(places, stack, NULL) : NULL, *location = json_copy(shared);

	json_decref(shared);
	if (location)
		SET(location, "id", json_values_count(id));
	return location;
}

void sarif_places_add_sentence(struct sarif_places *places, json_t *result, const char *text, const struct stack *stack)
{
	size_t id = json_array_size(json_object_get(result, "relatedLocations")) + 1;
	json_t *location = related_location(places, stack, id), *message = json_object_get(result, "message");
	const char *before = json_string_value(json_object_get(message, "text"));
	GString *sentence = g_string_new(text);

	sentence->str[0] = g_ascii_toupper(sentence->str[0]);
	if (location) {
		SET(location, "message", sarif_places_message(g_strdup(sentence->str)));
		append_to(result, "relatedLocations", location);
		/* Only within a link is a backslash special. */
		g_string_replace(sentence, "\\", "\\\\", 0);
	}
	g_autofree char *escaped = escape(g_string_free(sentence, false));

	SET(message, "text",
	    json_values_take_text(location ? g_strdup_printf("%s. [%s](%zu)", before, escaped, id)
					   : g_strdup_printf("%s. %s", before, escaped)));
}
