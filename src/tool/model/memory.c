#include "tool/model/memory.h"

#include "tool/base/table.h"
#include "tool/trace/trace.h"

#include <inttypes.h>

/* Free memory is worth a look from this size and this part of the resident set; a pin, from this part of it. */
enum { MUCH_FREE = 4 << 20, MUCH_FREE_FRACTION = 10, PIN_FRACTION = 20 };

const char *const row_kind_names[ROW_KINDS] = { "heap", "mapping", "thread", "descriptor", "pin" };
const char *const memory_part_names[MEMORY_PARTS] = { "heap",  "allocator_free", "mappings", "stacks",
						      "files", "leaktrace",      "other" };

struct entry {
	const struct context *context; /* or NULL */
	enum row_kind kind;
	uint64_t amount, count, size;
};

struct memory *memory_new(void)
{
	return g_memdup2(&(struct memory){ .rows = g_array_new(false, false, sizeof(struct entry)) },
			 sizeof(struct memory));
}

void memory_free(struct memory *memory)
{
	g_array_unref(memory->rows);
	g_free(memory);
}

static void merge_figures(struct memory *memory, const struct trace_memory *more)
{
	struct trace_memory *sum = &memory->figures;

	for (int part = 0; part < MEMORY_PARTS; part++)
		sum->parts[part] += more->parts[part];
	sum->swapped += more->swapped;
	sum->older += more->older;
	sum->allocator_retained += more->allocator_retained;
	sum->is_attached |= more->is_attached;
	if (more->limit_kind < MEMORY_LIMITS && (!memory->is_known || more->room < sum->room)) {
		sum->limit_kind = more->limit_kind;
		sum->limit = more->limit;
		sum->room = more->room;
		sum->descriptor_limit = more->descriptor_limit;
		sum->address_limit = more->address_limit;
		sum->address_room = more->address_room;
	}
	memory->is_known = true;
}

static void merge_resource_sum(struct memory *memory, const struct annotation_source *source,
			       const struct trace_resource_sum *row)
{
	struct entry entry = { source->context_of(source->merge, row->site),
			       row->kind == RESOURCE_MAPPING  ? ROW_MAPPING
			       : row->kind == RESOURCE_THREAD ? ROW_THREAD
							      : ROW_DESCRIPTOR,
			       row->resident, row->count, row->bytes };

	if (entry.kind != ROW_DESCRIPTOR || row->kind == RESOURCE_DESCRIPTOR)
		g_array_append_val(memory->rows, entry);
}

/* The runtime takes a small gap between blocks for resident, which it is not once the allocator has trimmed it. */
static void merge_pins(struct memory *memory, const struct annotation_source *source, const struct trace_pin *pins,
		       uint64_t free_bytes)
{
	size_t count = trace_record_size(pins) / sizeof *pins;
	double total = 0;

	for (size_t i = 0; i < count; i++)
		total += (double)pins[i].pinned;
	double scale = MIN((double)MIN(free_bytes, INT64_MAX / 2) / MAX(total, 1), 1);

	for (size_t i = 0; i < count; i++) {
		struct entry entry = { source->context_of(source->merge, pins[i].site), ROW_PIN,
				       (uint64_t)((double)pins[i].pinned * scale), pins[i].amount.blocks,
				       pins[i].amount.bytes };

		g_array_append_val(memory->rows, entry);
	}
}

static const void *record_of(const struct trace *trace, uint32_t type, size_t size)
{
	size_t position = 0;

	return trace_next_record(trace, type, size, &position);
}

void memory_merge(struct memory *memory, const struct annotation_source *source)
{
	const struct trace *trace = source->trace;

	if (trace->process.ending < ENDING_RUNNING)
		return;
	const struct trace_memory *figures = record_of(trace, TRACE_MEMORY, sizeof *figures);
	const struct trace_resource_sum *rows = record_of(trace, TRACE_RESOURCE_SUMS, 0);
	const struct trace_pin *pins = record_of(trace, TRACE_PINS, 0);
	const struct trace_pin_size *pin_size = record_of(trace, TRACE_PIN_SIZE, sizeof *pin_size);

	if (figures)
		merge_figures(memory, figures);
	for (size_t i = 0; rows && i < trace_record_size(rows) / sizeof *rows; i++)
		merge_resource_sum(memory, source, &rows[i]);
	memory->has_pins |= record_of(trace, TRACE_OCCUPANCY, 0) != NULL;
	if (figures && pins)
		merge_pins(memory, source, pins, figures->parts[PART_ALLOCATOR_FREE]);
	if (pin_size && pin_size->pinned > memory->pin_size.pinned) {
		memory->pin_size = *pin_size;
		memory->pin_module = source->module_of(source->merge, (uint32_t)pin_size->module);
	}
}

const char *memory_pin_global(const struct model *model)
{
	const struct memory *memory = model->profile->memory;

	return memory->pin_module ? symbols_variable(model->symbols, memory->pin_module, memory->pin_size.address)
				  : NULL;
}

uint64_t memory_resident(const struct trace_memory *figures)
{
	uint64_t sum = 0;

	for (int part = 0; part < MEMORY_PARTS; part++)
		sum += figures->parts[part];
	return sum;
}

bool memory_has_much_free(const struct trace_memory *figures)
{
	return figures->parts[PART_ALLOCATOR_FREE] >= MAX(MUCH_FREE, memory_resident(figures) / MUCH_FREE_FRACTION);
}

static int by_size(const void *first, const void *second)
{
	const struct memory_row *left = *(void *const *)first, *right = *(void *const *)second;

	return left->usage.amount != right->usage.amount
		       ? table_descending_signed(left->usage.amount, right->usage.amount)
		       : table_descending_signed(left->usage.blocks, right->usage.blocks);
}

static void add_to(GPtrArray *list, GHashTable *index, const void *key, const struct memory_row *more)
{
	struct memory_row *sum = table_find(index, KEY(more->kind, key));

	if (!sum) {
		g_ptr_array_add(list, table_put(index, KEY(more->kind, key), g_memdup2(more, sizeof *more)));
		return;
	}
	figure_add(&sum->usage.amount, more->usage.amount);
	figure_add(&sum->usage.blocks, more->usage.blocks);
	figure_add(&sum->size, more->size);
}

static int64_t figure_of(uint64_t value)
{
	return (int64_t)MIN(value, INT64_MAX);
}

GPtrArray *memory_rows_of_kind(const struct model *model, enum row_kind kind)
{
	const struct memory *memory = model->profile->memory;
	g_autoptr(GHashTable) index = table_new(NULL);
	g_autoptr(GPtrArray) usages = kind == ROW_HEAP ? usage_by_stack(model, MEASURE_LIVE) : NULL;
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; usages && i < usages->len; i++) {
		const struct usage *usage = usages->pdata[i];

		add_to(list, index, usage->stack, &(struct memory_row){ *usage, kind, usage->amount });
	}
	for (unsigned i = 0; i < memory->rows->len; i++) {
		const struct entry *entry = &g_array_index(memory->rows, struct entry, i);

		if (entry->kind != kind)
			continue;
		const struct stack *stack = contexts_stack(
			model->contexts, entry->context ? entry->context
							: contexts_enter(model->contexts, NULL,
									 &(struct location){ .kind = FRAME_OMITTED }));

		add_to(list, index, stack,
		       &(struct memory_row){ { stack, figure_of(entry->amount), figure_of(entry->count) },
					     kind,
					     figure_of(entry->size) });
	}
	g_ptr_array_sort(list, by_size);
	while (kind == ROW_PIN && list->len &&
	       (!memory_has_much_free(&memory->figures) ||
		(list->len > 1 && (uint64_t)((struct memory_row *)list->pdata[list->len - 1])->usage.amount <
					  memory->figures.parts[PART_ALLOCATOR_FREE] / PIN_FRACTION)))
		g_ptr_array_remove_index(list, list->len - 1);
	return list;
}

/* The marked frame's line, and the names of its callers. */
static const char *key_of(const struct model *model, const struct stack *stack)
{
	const struct frame *origin = stack_origin_frame(stack);
	g_autoptr(GString) key = g_string_new(NULL);

	for (unsigned i = 0; i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];

		if (frame == origin)
			g_string_append_printf(key, "%s:%" PRIu64 " ", frame->file ? frame->file : "",
					       frame->line ? frame->line : frame->offset);
		if (key->len && frame->function)
			g_string_append_printf(key, "%s\n", frame->function);
		else if (key->len && !origin->function)
			g_string_append_printf(key, "%p+%" PRIu64 "\n", (const void *)frame->module, frame->offset);
	}
	return symbols_intern(model->symbols, key->str);
}

GPtrArray *memory_rows(const struct model *model, GHashTable *keys)
{
	g_autoptr(GHashTable) index = table_new(NULL);
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);

	for (enum row_kind kind = 0; kind < ROW_PIN; kind++) {
		g_autoptr(GPtrArray) of_kind = memory_rows_of_kind(model, kind);

		for (unsigned i = 0; i < of_kind->len; i++) {
			struct memory_row *row = of_kind->pdata[i];

			row->key = g_hash_table_lookup(keys, row->usage.stack);
			if (!row->key) {
				row->key = key_of(model, row->usage.stack);
				g_hash_table_insert(keys, (void *)row->usage.stack, (void *)row->key);
			}
			add_to(rows, index, row->key, row);
		}
	}
	g_ptr_array_sort(rows, by_size);
	return rows;
}
