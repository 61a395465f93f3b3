#include "tool/live/pin_sizes.h"

#include "tool/live/arenas.h"
#include "tool/live/proc.h"

#include <unistd.h>

/* Zero-initialised data can be vast, so only the start of each area is searched. */
enum { SEARCHED_BYTES = 1 << 20 };

/* Fills `blocks` with the size of each block, by its address. */
static struct trace_pin_size largest_share(int memory, const GArray *pinned, GHashTable *blocks)
{
	g_autoptr(GHashTable) by_size = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct trace_pin_size largest = { 0 };

	for (unsigned i = 0; i < pinned->len; i++) {
		const struct free_chunk *chunk = &g_array_index(pinned, struct free_chunk, i);
		uint64_t size = arenas_block_size(memory, chunk->end);

		if (!size)
			continue;
		struct trace_pin_size *sum = g_hash_table_lookup(by_size, GSIZE_TO_POINTER(size));

		if (!sum)
			g_hash_table_insert(by_size, GSIZE_TO_POINTER(size), sum = g_new0(struct trace_pin_size, 1));
		*sum = (struct trace_pin_size){ size, sum->blocks + 1, sum->pinned + chunk->resident };
		largest = sum->pinned > largest.pinned ? *sum : largest;
		g_hash_table_insert(blocks, GSIZE_TO_POINTER(arenas_block_address(chunk->end)), GSIZE_TO_POINTER(size));
	}
	return largest;
}

/* The address of the first word that points to a block of that size, or 0. */
static uint64_t find_pointer(int memory, uint64_t start, uint64_t end, GHashTable *blocks, uint64_t size)
{
	size_t length = MIN(end - start, SEARCHED_BYTES);
	g_autofree uint64_t *words = g_malloc(length);

	if (pread(memory, words, length, (off_t)start) != (ssize_t)length)
		return 0;
	for (size_t i = 0; i < length / sizeof *words; i++)
		if (g_hash_table_lookup(blocks, GSIZE_TO_POINTER(words[i])) == GSIZE_TO_POINTER(size))
			return start + i * sizeof *words;
	return 0;
}

static void find_global(int memory, const struct areas *areas, const struct trace_module *module, GHashTable *blocks,
			struct trace_pin_size *pins)
{
	for (unsigned i = 0; i < areas->list->len && !pins->module; i++) {
		const struct area *area = &g_array_index(areas->list, struct area, i);
		uint64_t start = MAX(area->start, module->start), end = MIN(area->end, module->end);
		uint64_t word = start < end && area->flags & AREA_WRITABLE
					? find_pointer(memory, start, end, blocks, pins->size)
					: 0;

		if (word) {
			pins->module = module->id;
			pins->address = word - module->bias;
		}
	}
}

struct trace_pin_size pin_sizes_find(int pid, const GArray *pinned, const struct trace *trace)
{
	int thread = proc_running_thread(pid), memory = proc_open(thread, "mem");

	if (memory < 0)
		return (struct trace_pin_size){ 0 };
	g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
	struct trace_pin_size pins = largest_share(memory, pinned, blocks);
	struct areas *areas = pins.blocks ? areas_read(thread) : NULL;

	for (unsigned i = 0; areas && i < trace->modules->len; i++) {
		const struct trace_module *module = &g_array_index(trace->modules, struct trace_named_module, i).module;

		if (!(module->flags & (MODULE_LEAKTRACE | MODULE_UNLOADED)))
			find_global(memory, areas, module, blocks, &pins);
	}
	g_clear_pointer(&areas, areas_free);
	close(memory);
	return pins;
}
