#include "tool/inject/excerpt.h"

#include "tool/trace/writer.h"

#include <string.h>

struct excerpt {
	GByteArray *trace;
	GHashTable *modules, *nodes; /* their ids */
	const char *test;
};

static void append_string(GByteArray *bytes, const char *string)
{
	if (string)
		g_byte_array_append(bytes, (const uint8_t *)string, (unsigned)strlen(string) + 1);
}

void excerpt_add(struct excerpt *excerpt, uint32_t type, const void *record, size_t size, const char *first,
		 const char *second)
{
	g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), record, (unsigned)size);

	append_string(bytes, first);
	append_string(bytes, second);
	trace_writer_add(excerpt->trace, type, bytes->data, bytes->len);
}

struct excerpt *excerpt_new(struct trace_process process, const char *executable, const char *directory,
			    char *const *arguments, const char *test)
{
	struct excerpt excerpt = { trace_writer_start(), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
				   test };

	process.argument_count = g_strv_length((char **)arguments);
	g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), (uint8_t *)&process, sizeof process);

	append_string(bytes, executable);
	append_string(bytes, directory);
	append_string(bytes, "" /* the allocator */);
	for (; *arguments; arguments++)
		append_string(bytes, *arguments);
	trace_writer_add(excerpt.trace, TRACE_PROCESS, bytes->data, bytes->len);
	return g_memdup2(&excerpt, sizeof excerpt);
}

static uint32_t id_of(GHashTable *ids, const void *thing)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(ids, thing));
}

static uint32_t give_id(GHashTable *ids, const void *thing)
{
	g_hash_table_insert(ids, (void *)thing, GUINT_TO_POINTER(g_hash_table_size(ids) + 1));
	return g_hash_table_size(ids);
}

uint32_t excerpt_module(struct excerpt *excerpt, const struct module *module)
{
	if (!module || id_of(excerpt->modules, module))
		return id_of(excerpt->modules, module);
	struct trace_module row = { give_id(excerpt->modules, module) };

	row.flags = module->is_virtual ? MODULE_VIRTUAL : module->system || module->own_library ? 0 : MODULE_EXECUTABLE;
	row.flags |= module->was_unloaded ? MODULE_UNLOADED : 0;
	for (const char *digits = module->build_id; digits && *digits && row.build_id_size < sizeof row.build_id;
	     digits += 2)
		row.build_id[row.build_id_size++] =
			(uint8_t)(g_ascii_xdigit_value(digits[0]) << 4 | g_ascii_xdigit_value(digits[1]));
	excerpt_add(excerpt, TRACE_MODULE, &row, sizeof row, module->path, NULL);
	return row.id;
}

/* Each node has a frame of its own, with the same id. */
static void add_node(struct excerpt *excerpt, const struct context *context)
{
	const struct location *location = context->location;
	uint32_t id = give_id(excerpt->nodes, context);
	struct trace_frame frame = { id, excerpt_module(excerpt, location->module), location->kind,
				     .value = location->value };
	struct trace_node node = { id, id_of(excerpt->nodes, context->caller), id };
	struct trace_script script = { id, (uint32_t)location->value };
	struct trace_test test = { id };

	excerpt_add(excerpt, TRACE_FRAMES, &frame, sizeof frame, NULL, NULL);
	excerpt_add(excerpt, TRACE_NODES, &node, sizeof node, NULL, NULL);
	if (location->kind == FRAME_SCRIPT)
		excerpt_add(excerpt, TRACE_SCRIPT, &script, sizeof script, location->function, location->file);
	if (!context->caller && excerpt->test)
		excerpt_add(excerpt, TRACE_TEST, &test, sizeof test, excerpt->test, NULL);
}

uint32_t excerpt_node(struct excerpt *excerpt, const struct context *context)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();

	for (const struct context *at = context; at && !id_of(excerpt->nodes, at); at = at->caller)
		g_ptr_array_add(missing, (void *)at);
	for (unsigned i = missing->len; i--;)
		add_node(excerpt, missing->pdata[i]);
	return id_of(excerpt->nodes, context);
}

GByteArray *excerpt_finish(struct excerpt *excerpt)
{
	GByteArray *trace = excerpt->trace;

	trace_writer_finish(trace);
	g_hash_table_unref(excerpt->modules);
	g_hash_table_unref(excerpt->nodes);
	g_free(excerpt);
	return trace;
}
