#include "tool/live/trends.h"

#include "tool/base/table.h"
#include "tool/live/look.h"

struct reading {
	gint64 time;
	uint64_t live, resident;
	GPtrArray *rows;
};

static void free_reading(void *reading)
{
	g_ptr_array_unref(((struct reading *)reading)->rows);
	g_free(reading);
}

struct trends *trends_new(const struct target *target, const struct options *options)
{
	struct trends trends = { target, model_new(options), g_array_new(false, false, sizeof(struct trend)),
				 .keys = g_hash_table_new(NULL, NULL) };

	return g_memdup2(&trends, sizeof trends);
}

void trends_free(struct trends *trends)
{
	g_queue_clear_full(&trends->readings, free_reading);
	g_hash_table_unref(trends->keys);
	g_array_unref(trends->list);
	model_free(trends->model);
	g_free(trends);
}

const struct process *trends_process(const struct trends *trends)
{
	return trends->model->processes->pdata[0];
}

static double rate_of(const struct trends *trends, double before, double after)
{
	double rate = trends->seconds > 0 ? (after - before) / trends->seconds : 0;

	return CLAMP(rate, -0x1p62, 0x1p62);
}

static void compare(struct trends *trends, const struct reading *oldest, const struct reading *newest)
{
	g_autoptr(GHashTable) earlier = table_new(NULL);

	for (unsigned i = 0; i < oldest->rows->len; i++) {
		struct memory_row *row = oldest->rows->pdata[i];

		table_put(earlier, KEY(row->kind, row->key), row);
	}
	trends->seconds = (double)(newest->time - oldest->time) / G_USEC_PER_SEC;
	trends->heap_rate = rate_of(trends, (double)oldest->live, (double)newest->live);
	trends->resident_rate = rate_of(trends, (double)oldest->resident, (double)newest->resident);
	g_array_set_size(trends->list, 0);
	for (unsigned i = 0; i < newest->rows->len; i++) {
		const struct memory_row *row = newest->rows->pdata[i],
					*found = table_find(earlier, KEY(row->kind, row->key));
		struct usage before = found ? found->usage : (struct usage){ 0 };
		struct trend trend = { *row, rate_of(trends, (double)before.amount, (double)row->usage.amount),
				       rate_of(trends, (double)before.blocks, (double)row->usage.blocks) };

		g_array_append_val(trends->list, trend);
	}
}

bool trends_read(struct trends *trends, GError **error)
{
	struct model *model = trends->model;
	struct trace_input input = model_input(model, NULL);
	gint64 time = g_get_monotonic_time();
	g_autoptr(GByteArray) trace = look_take(trends->target, (struct look_settings){ model->options }, error);

	model_clear(model);
	if (!trace || !trace_input_bytes(&input, trace, trends->target->path, error))
		return false;
	const struct trace_summary *summary = &trends_process(trends)->summary;
	struct reading reading = { time, amount_less(summary->allocated, summary->freed).bytes,
				   memory_resident(&model->profile->memory->figures),
				   memory_rows(model, trends->keys) };

	g_queue_push_tail(&trends->readings, g_memdup2(&reading, sizeof reading));
	if (trends->readings.length > TRENDS_WINDOW + 1)
		free_reading(g_queue_pop_head(&trends->readings));
	compare(trends, g_queue_peek_head(&trends->readings), &reading);
	return true;
}
