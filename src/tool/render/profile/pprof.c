#include "tool/render/profile/pprof.h"

#include "tool/base/table.h"
#include "tool/gate/report.h"
#include "tool/model/usage.h"
#include "tool/render/profile/protobuf.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

/* Field numbers. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING };
enum { PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { MAPPING_HAS_FILES = 8, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { SYMBOL_ID = 1, SYMBOL_NAME, SYMBOL_LINKAGE, SYMBOL_FILE };

static const struct column {
	enum measure measure;
	const char *blocks, *bytes; /* `bytes` may be NULL */
} columns[] = {
	{ MEASURE_ALLOCATED, "alloc_objects", "alloc_space" },
	{ MEASURE_LIVE, "inuse_objects", "inuse_space" },
	{ MEASURE_LEAKED, "leaked_objects", "leaked_space" },
	{ MEASURE_PEAK, "peak_objects", "peak_space" },
	{ MEASURE_DESCRIPTORS, "leaked_descriptors" },
	{ MEASURE_STREAMS, "leaked_streams" },
	{ MEASURE_MAPPINGS, "leaked_mappings", "leaked_mapping_space" },
	{ MEASURE_THREADS, "leaked_threads" },
	{ MEASURE_CHILDREN, "leaked_children" },
};

struct sample {
	const struct stack *stack;
	int64_t values[2 * G_N_ELEMENTS(columns)];
};

struct mapping {
	const struct module *module;
	uint64_t id;
	bool has_functions, has_lines;
};

struct writer {
	GByteArray *profile;
	GHashTable *strings, *functions, *locations; /* to their ids */
	GPtrArray *mappings;
	unsigned tracked; /* the kinds of resource, which have columns only if they were */
};

static bool has_column(const struct writer *writer, size_t column)
{
	return !(measure_finding(columns[column].measure) & ~writer->tracked);
}

static uint64_t string_id(struct writer *writer, const char *string)
{
	void *id = NULL;

	string = string ? string : "";
	if (!g_hash_table_lookup_extended(writer->strings, string, NULL, &id)) {
		g_autofree char *valid = g_utf8_make_valid(string, -1);

		id = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
		g_hash_table_insert(writer->strings, (void *)string, id);
		protobuf_bytes(writer->profile, PROFILE_STRING, valid, strlen(valid));
	}
	return GPOINTER_TO_UINT(id);
}

static uint64_t new_id(GHashTable *ids, struct key key)
{
	return GPOINTER_TO_UINT(table_put(ids, key, GUINT_TO_POINTER(g_hash_table_size(ids) + 1)));
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
	struct key key = KEY(frame->function, frame->file);
	uint64_t id = GPOINTER_TO_UINT(table_find(writer->functions, key));

	if (id)
		return id;
	g_autoptr(GByteArray) function = g_byte_array_new();

	id = new_id(writer->functions, key);
	protobuf_number(function, SYMBOL_ID, id);
	protobuf_number(function, SYMBOL_NAME, string_id(writer, frame->name ? frame->name : frame->function));
	protobuf_number(function, SYMBOL_LINKAGE, string_id(writer, frame->linkage));
	protobuf_number(function, SYMBOL_FILE, string_id(writer, frame->file));
	protobuf_nest(writer->profile, PROFILE_FUNCTION, function);
	return id;
}

static uint64_t mapping_id(struct writer *writer, const struct frame *frame)
{
	struct mapping *mapping = NULL;

	if (!frame->module)
		return 0;
	for (unsigned i = 0; i < writer->mappings->len && !mapping; i++)
		if (((struct mapping *)writer->mappings->pdata[i])->module == frame->module)
			mapping = writer->mappings->pdata[i];
	if (!mapping) {
		mapping = g_new(struct mapping, 1);
		*mapping = (struct mapping){ frame->module, writer->mappings->len + 1 };
		g_ptr_array_add(writer->mappings, mapping);
	}
	mapping->has_functions |= frame->function != NULL;
	mapping->has_lines |= frame->line != 0;
	return mapping->id;
}

/* One address, with the frames that are inlined at it. */
static uint64_t location_id(struct writer *writer, const struct frame *const *frames, unsigned count)
{
	struct key key = KEY(frames[0], frames[count - 1], count);
	uint64_t id = GPOINTER_TO_UINT(table_find(writer->locations, key));

	if (id)
		return id;
	g_autoptr(GByteArray) location = g_byte_array_new();
	g_autoptr(GByteArray) line = g_byte_array_new();

	id = new_id(writer->locations, key);
	protobuf_number(location, LOCATION_ID, id);
	protobuf_number(location, LOCATION_MAPPING, mapping_id(writer, frames[0]));
	/* pprof wants an address within the call, and a frame has the one after it. */
	protobuf_number(location, LOCATION_ADDRESS, frames[0]->offset - (frames[0]->offset != 0));
	for (unsigned i = 0; i < count; i++) {
		if (!frames[i]->function)
			continue;
		protobuf_number(line, LINE_FUNCTION, function_id(writer, frames[i]));
		protobuf_number(line, LINE_NUMBER, frames[i]->line);
		protobuf_nest(location, LOCATION_LINE, line);
	}
	protobuf_nest(writer->profile, PROFILE_LOCATION, location);
	return id;
}

static void write_sample(struct writer *writer, const struct sample *sample)
{
	const struct frame *const *frames = sample->stack->frames;
	g_autoptr(GByteArray) message = g_byte_array_new();
	g_autoptr(GByteArray) list = g_byte_array_new();

	for (unsigned first = 0, end = 1; first < sample->stack->count; first = end++) {
		while (end < sample->stack->count && frames[end - 1]->inlined &&
		       frames[end]->offset == frames[first]->offset)
			end++;
		protobuf_varint(list, location_id(writer, frames + first, end - first));
	}
	protobuf_nest(message, SAMPLE_LOCATIONS, list);
	for (size_t i = 0; i < G_N_ELEMENTS(sample->values); i++)
		if (has_column(writer, i / 2) && (i % 2 == 0 || columns[i / 2].bytes))
			protobuf_varint(list, (uint64_t)sample->values[i]);
	protobuf_nest(message, SAMPLE_VALUES, list);
	protobuf_nest(writer->profile, PROFILE_SAMPLE, message);
}

static void write_samples(struct writer *writer, const struct model *model)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(g_free);

	for (size_t column = 0; column < G_N_ELEMENTS(columns); column++) {
		g_autoptr(GPtrArray) usages = usage_by_stack(model, columns[column].measure);

		for (unsigned i = 0; i < usages->len; i++) {
			const struct usage *usage = usages->pdata[i];
			struct sample *sample = g_hash_table_lookup(by_stack, usage->stack);

			if (!sample) {
				sample = g_new0(struct sample, 1);
				sample->stack = usage->stack;
				g_hash_table_insert(by_stack, (void *)usage->stack, sample);
				g_ptr_array_add(samples, sample);
			}
			sample->values[2 * column] = usage->blocks;
			sample->values[2 * column + 1] = usage->amount;
		}
	}
	for (unsigned i = 0; i < samples->len; i++)
		write_sample(writer, samples->pdata[i]);
}

/* Addresses are the file's own. A mapping from 0 to the last address is how pprof is told so. */
static void write_mapping(struct writer *writer, const struct mapping *mapping)
{
	g_autoptr(GByteArray) message = g_byte_array_new();

	protobuf_number(message, MAPPING_ID, mapping->id);
	protobuf_number(message, MAPPING_LIMIT, UINT64_MAX);
	protobuf_number(message, MAPPING_FILE, string_id(writer, mapping->module->path));
	protobuf_number(message, MAPPING_BUILD_ID, string_id(writer, mapping->module->build_id));
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
	for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINED; field++)
		protobuf_number(message, field, mapping->has_lines);
	protobuf_nest(writer->profile, PROFILE_MAPPING, message);
}

/* The first mapping is taken for the program. */
static void write_mappings(struct writer *writer, const struct process *main_process)
{
	for (int pass = 0; pass < 2; pass++) {
		for (unsigned i = 0; i < writer->mappings->len; i++) {
			const struct mapping *mapping = writer->mappings->pdata[i];
			bool is_program = main_process && g_str_equal(mapping->module->path, main_process->executable);

			if (is_program == (pass == 0))
				write_mapping(writer, mapping);
		}
	}
}

static void write_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	g_autoptr(GByteArray) type = g_byte_array_new();

	protobuf_number(type, TYPE_NAME, string_id(writer, name));
	protobuf_number(type, TYPE_UNIT, string_id(writer, unit));
	protobuf_nest(writer->profile, field, type);
}

static void write_heading(struct writer *writer, const struct report *report)
{
	const struct process *process = report->peak_process;

	string_id(writer, ""); /* must be the first */
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		if (has_column(writer, i))
			write_type(writer, PROFILE_SAMPLE_TYPE, columns[i].blocks, "count");
		if (has_column(writer, i) && columns[i].bytes)
			write_type(writer, PROFILE_SAMPLE_TYPE, columns[i].bytes, "bytes");
	}
	write_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
	protobuf_number(writer->profile, PROFILE_PERIOD, MAX(report->sample, 1));
	protobuf_number(writer->profile, PROFILE_DEFAULT_TYPE, string_id(writer, "inuse_space"));
	protobuf_number(writer->profile, PROFILE_TIME, process ? process->record.start_time : 0);
	protobuf_number(writer->profile, PROFILE_DURATION, process ? process->record.duration : 0);
}

static void write_gzipped(FILE *out, const GByteArray *bytes)
{
	enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
	z_stream stream = { .next_in = bytes->data, .avail_in = bytes->len };
	uint8_t piece[1 << 16];

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		g_error("zlib has no memory");
	for (int status = Z_OK; status == Z_OK;) {
		stream.next_out = piece;
		stream.avail_out = sizeof piece;
		status = deflate(&stream, Z_FINISH);
		fwrite(piece, 1, sizeof piece - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

void render_pprof(FILE *out, const void *data)
{
	const struct report *report = data;
	g_autoptr(GByteArray) profile = g_byte_array_new();
	g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) functions = table_new(NULL);
	g_autoptr(GHashTable) locations = table_new(NULL);
	g_autoptr(GPtrArray) mappings = g_ptr_array_new_with_free_func(g_free);
	struct writer writer = { profile, strings, functions, locations, mappings, report->tracked };

	write_heading(&writer, report);
	write_samples(&writer, report->input.model);
	write_mappings(&writer, report->peak_process);
	write_gzipped(out, profile);
}
