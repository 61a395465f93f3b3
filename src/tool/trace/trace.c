#include "tool/trace/trace.h"

#include "tool/base/message.h"

#include <errno.h>
#include <string.h>

enum { TRACE_SIZE_LIMIT = 1U << 31, READ_STEP = 1 << 20 };

/* What is left of a record. */
struct cursor {
	const uint8_t *at;
	size_t size;
};

/* Where each type of record goes; those with an `element` size are plain arrays. */
static const struct destination {
	size_t offset, element;
} arrays[] = {
	[TRACE_FRAMES] = { offsetof(struct trace, frames), sizeof(struct trace_frame) },
	[TRACE_THREAD] = { offsetof(struct trace, threads), sizeof(struct trace_thread) },
	[TRACE_NODES] = { offsetof(struct trace, nodes), sizeof(struct trace_node) },
	[TRACE_COUNTERS] = { offsetof(struct trace, counters), sizeof(struct trace_counters) },
	[TRACE_ROOTS] = { offsetof(struct trace, roots), sizeof(struct trace_root) },
	[TRACE_RETENTION_NODES] = { offsetof(struct trace, retention_nodes), sizeof(struct trace_retention_node) },
	[TRACE_LINKS] = { offsetof(struct trace, links), sizeof(struct trace_link) },
	[TRACE_TIMELINE] = { offsetof(struct trace, timeline), sizeof(struct trace_moment) },
};

static GArray **array_of(struct trace *trace, size_t type)
{
	return type < G_N_ELEMENTS(arrays) && arrays[type].element ? G_STRUCT_MEMBER_P(trace, arrays[type].offset)
								   : NULL;
}

static struct trace *trace_new(void)
{
	struct trace *trace = g_new0(struct trace, 1);

	for (size_t type = 0; type < G_N_ELEMENTS(arrays); type++)
		if (array_of(trace, type))
			*array_of(trace, type) = g_array_new(false, false, (unsigned)arrays[type].element);
	trace->modules = g_array_new(false, false, sizeof(struct trace_named_module));
	trace->scripts = g_array_new(false, false, sizeof(struct trace_named_script));
	trace->changes = g_array_new(false, false, sizeof(struct trace_change));
	trace->errors = g_array_new(false, false, sizeof(struct trace_error_entry));
	trace->tests = g_array_new(false, false, sizeof(struct trace_named_test));
	trace->annotations = g_array_new(false, false, sizeof(struct trace_annotation));
	trace->arguments = g_ptr_array_new();
	trace->unchecked = g_ptr_array_new();
	trace->notices = g_ptr_array_new();
	trace->suppressions = g_ptr_array_new();
	trace->suppression_files = g_ptr_array_new();
	trace->bytes = g_byte_array_new();
	return trace;
}

void trace_free(struct trace *trace)
{
	for (size_t type = 0; type < G_N_ELEMENTS(arrays); type++)
		if (array_of(trace, type))
			g_array_unref(*array_of(trace, type));
	g_array_unref(trace->modules);
	g_array_unref(trace->scripts);
	g_array_unref(trace->changes);
	g_array_unref(trace->errors);
	g_array_unref(trace->tests);
	g_array_unref(trace->annotations);
	g_ptr_array_unref(trace->arguments);
	g_ptr_array_unref(trace->unchecked);
	g_ptr_array_unref(trace->notices);
	g_ptr_array_unref(trace->suppressions);
	g_ptr_array_unref(trace->suppression_files);
	g_byte_array_unref(trace->bytes);
	g_free(trace);
}

static bool take(struct cursor *cursor, void *value, size_t size)
{
	if (cursor->size < size)
		return false;
	memcpy(value, cursor->at, size);
	*cursor = (struct cursor){ cursor->at + size, cursor->size - size };
	return true;
}

static bool take_string(struct cursor *cursor, const char **string)
{
	const uint8_t *end = memchr(cursor->at, '\0', cursor->size);

	if (!end)
		return false;
	*string = (const char *)cursor->at;
	*cursor = (struct cursor){ end + 1, cursor->size - (size_t)(end + 1 - cursor->at) };
	return true;
}

static bool collect_string(struct cursor *cursor, GPtrArray *strings)
{
	const char *string = NULL;

	if (!take_string(cursor, &string))
		return false;
	g_ptr_array_add(strings, (char *)string);
	return true;
}

static bool parse_process(struct trace *trace, struct cursor cursor)
{
	if (trace->executable || !take(&cursor, &trace->process, sizeof trace->process) ||
	    !take_string(&cursor, &trace->executable) || !take_string(&cursor, &trace->directory) ||
	    !take_string(&cursor, &trace->allocator))
		return false;
	for (uint32_t i = 0; i < trace->process.argument_count; i++)
		if (!collect_string(&cursor, trace->arguments))
			return false;
	return true;
}

static bool parse_suppressions(struct trace *trace, struct cursor cursor)
{
	if (!collect_string(&cursor, trace->suppressions))
		return false;
	if (!collect_string(&cursor, trace->suppression_files))
		g_ptr_array_add(trace->suppression_files, "");
	return true;
}

static bool parse_module(struct trace *trace, struct cursor cursor)
{
	struct trace_named_module row;

	return take(&cursor, &row.module, sizeof row.module) && take_string(&cursor, &row.path) &&
	       g_array_append_val(trace->modules, row);
}

static bool parse_script(struct trace *trace, struct cursor cursor)
{
	struct trace_named_script row;

	return take(&cursor, &row.script, sizeof row.script) && take_string(&cursor, &row.function) &&
	       take_string(&cursor, &row.file) && g_array_append_val(trace->scripts, row);
}

static bool parse_test(struct trace *trace, struct cursor cursor)
{
	struct trace_named_test row;

	return take(&cursor, &row.test, sizeof row.test) && take_string(&cursor, &row.name) &&
	       g_array_append_val(trace->tests, row);
}

static bool parse_error(struct trace *trace, struct cursor cursor)
{
	struct trace_error_entry row;

	if (!take(&cursor, &row.error, sizeof row.error) || cursor.size % sizeof(struct trace_event))
		return false;
	row.events = (const void *)cursor.at;
	row.event_count = cursor.size / sizeof(struct trace_event);
	g_array_append_val(trace->errors, row);
	return true;
}

static bool parse_growth(struct trace *trace, struct cursor cursor)
{
	struct trace_growth growth;

	if (!take(&cursor, &growth, sizeof growth) || !growth.interval || cursor.size % sizeof(struct trace_change))
		return false;
	trace->change_interval = MAX(trace->change_interval, growth.interval);
	g_array_append_vals(trace->changes, cursor.at, (unsigned)(cursor.size / sizeof(struct trace_change)));
	return true;
}

static bool parse_annotation(struct trace *trace, enum trace_type type, struct cursor cursor)
{
	static const struct layout {
		size_t size, strings;
	} layouts[] = {
		[TRACE_SCOPE] = { sizeof(struct trace_scope), 2 },
		[TRACE_METRIC] = { sizeof(struct trace_metric), 1 },
		[TRACE_ALLOCATION_SCOPE] = { sizeof(struct trace_allocation_scope), 0 },
		[TRACE_KIND] = { sizeof(struct trace_kind), 1 },
		[TRACE_OBJECTS] = { sizeof(struct trace_objects), 0 },
		[TRACE_CAPTIONED_STACK] = { sizeof(struct trace_captioned_stack), 1 },
		[TRACE_RESOURCE] = { sizeof(struct trace_resource), 1 },
		[TRACE_HELD_MAPPING] = { sizeof(struct trace_held_mapping), 0 },
		[TRACE_CRASH] = { sizeof(struct trace_crash), 0 },
	};
	struct layout layout = layouts[type];
	struct trace_annotation row = { type, cursor.at };

	if (cursor.size < layout.size)
		return false;
	cursor = (struct cursor){ cursor.at + layout.size, cursor.size - layout.size };
	return (layout.strings < 1 || take_string(&cursor, &row.name)) &&
	       (layout.strings < 2 || take_string(&cursor, &row.second_name)) &&
	       g_array_append_val(trace->annotations, row);
}

static bool parse_record(struct trace *trace, uint32_t type, struct cursor cursor)
{
	GArray **array = array_of(trace, type);

	if (type != TRACE_PROCESS && !trace->executable)
		return false;
	if (array)
		return cursor.size % arrays[type].element == 0 &&
		       g_array_append_vals(*array, cursor.at, (unsigned)(cursor.size / arrays[type].element));
	switch (type) {
	case TRACE_PROCESS:
		return parse_process(trace, cursor);
	case TRACE_SUMMARY:
		trace->has_summary = true;
		return take(&cursor, &trace->summary, sizeof trace->summary);
	case TRACE_UNCHECKED:
		return collect_string(&cursor, trace->unchecked);
	case TRACE_NOTICE:
		return collect_string(&cursor, trace->notices);
	case TRACE_SUPPRESSIONS:
		return parse_suppressions(trace, cursor);
	case TRACE_MODULE:
		return parse_module(trace, cursor);
	case TRACE_SCRIPT:
		return parse_script(trace, cursor);
	case TRACE_ERROR:
		return parse_error(trace, cursor);
	case TRACE_GROWTH:
		return parse_growth(trace, cursor);
	case TRACE_TEST:
		return parse_test(trace, cursor);
	case TRACE_RUNNERS:
		return take(&cursor, &trace->runners, sizeof trace->runners);
	case TRACE_INJECTED:
		return take(&cursor, &trace->injected, sizeof trace->injected) && trace->injected.key &&
		       take_string(&cursor, &trace->cause) && take_string(&cursor, &trace->functions);
	case TRACE_SEARCH:
		trace->has_search = true;
		return take(&cursor, &trace->search, sizeof trace->search);
	case TRACE_SCOPE ... TRACE_CRASH:
		return parse_annotation(trace, type, cursor);
	default:
		return type == TRACE_END || type & TRACE_OPTIONAL;
	}
}

static bool parse_records(struct trace *trace, const char *name, GError **error)
{
	struct cursor rest = { trace->bytes->data + sizeof(struct trace_header),
			       trace->bytes->len - sizeof(struct trace_header) };

	for (struct trace_record record; take(&rest, &record, sizeof record);) {
		if (!parse_record(trace, record.type, (struct cursor){ rest.at, record.size }))
			return message_fail(error, "%s is damaged: the record of type %u at byte %zu is malformed",
					    name, record.type, (size_t)(rest.at - trace->bytes->data) - sizeof record);
		rest = (struct cursor){ rest.at + record.size, rest.size - record.size };
	}
	const char *problem = trace_check(trace);

	return !problem || message_fail(error, "%s is damaged: %s", name, problem);
}

const void *trace_next_record(const struct trace *trace, uint32_t type, size_t size, size_t *position)
{
	for (*position = MAX(*position, sizeof(struct trace_header)); *position < trace->bytes->len;) {
		const struct trace_record *record = (const void *)(trace->bytes->data + *position);

		*position += sizeof *record + record->size;
		if (record->type == type && record->size >= size)
			return record + 1;
	}
	return NULL;
}

/* Reads in steps, so that a wrong size cannot allocate more memory than the file has bytes. */
static bool read_bytes(FILE *file, GByteArray *bytes, size_t count)
{
	while (count) {
		size_t step = MIN(count, READ_STEP), start = bytes->len;

		g_byte_array_set_size(bytes, (unsigned)(start + step));
		size_t got = fread(bytes->data + start, 1, step, file);

		g_byte_array_set_size(bytes, (unsigned)(start + got));
		if (got < step)
			return false;
		count -= step;
	}
	return true;
}

static bool refuse_short(FILE *file, const char *name, GError **error)
{
	if (ferror(file))
		return message_fail(error, "cannot read %s: %s", name, g_strerror(errno));
	return message_fail(error, "%s is truncated: the trace breaks off before its end", name);
}

static bool read_header(FILE *file, GByteArray *bytes, const char *name, GError **error)
{
	struct trace_header header;
	bool whole = read_bytes(file, bytes, sizeof header);

	if (!bytes->len && !ferror(file))
		return message_fail(error, "%s is empty, not a leaktrace trace", name);
	if (bytes->len && memcmp(bytes->data, TRACE_MAGIC, MIN(bytes->len, sizeof header.magic)) != 0)
		return message_fail(error, "%s is not a leaktrace trace; --dir or --output FILE.trace saves one", name);
	if (!whole)
		return refuse_short(file, name, error);
	memcpy(&header, bytes->data, sizeof header);
	if (header.version > TRACE_VERSION)
		return message_fail(error,
				    "%s is from a newer leaktrace: it has format version %u, and this one reads %d",
				    name, header.version, TRACE_VERSION);
	return header.version || message_fail(error, "%s is damaged: it has format version 0", name);
}

static bool read_records(FILE *file, GByteArray *bytes, const char *name, GError **error)
{
	struct trace_record record = { 0 };
	uint64_t checksum = 0;
	size_t start = 0;

	while (record.type != TRACE_END) {
		start = bytes->len;
		if (!read_bytes(file, bytes, sizeof record))
			return refuse_short(file, name, error);
		memcpy(&record, bytes->data + start, sizeof record);
		if (record.size % 8 || !record.type || (record.type == TRACE_END && record.size != sizeof checksum))
			return message_fail(error, "%s is damaged: there is no record at byte %zu", name, start);
		if (start + record.size > TRACE_SIZE_LIMIT)
			return message_fail(error, "%s is damaged, or larger than the limit of 2 GiB for one process",
					    name);
		if (!read_bytes(file, bytes, record.size))
			return refuse_short(file, name, error);
	}
	memcpy(&checksum, bytes->data + start + sizeof record, sizeof checksum);
	return checksum == trace_checksum(0, bytes->data, start) ||
	       message_fail(error, "%s is damaged: its checksum does not match", name);
}

struct trace *trace_read(FILE *file, const char *name, GError **error)
{
	struct trace *trace = trace_new();

	if (read_header(file, trace->bytes, name, error) && read_records(file, trace->bytes, name, error) &&
	    parse_records(trace, name, error))
		return trace;
	trace_free(trace);
	return NULL;
}
