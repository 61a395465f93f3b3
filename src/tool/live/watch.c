#include "tool/live/watch.h"

struct reading {
	gint64 time;
	int64_t total;
	GPtrArray *usages;
};

static void free_reading(void *reading)
{
	g_ptr_array_unref(((struct reading *)reading)->usages);
	g_free(reading);
}

struct watch *watch_new(const struct target *target, const struct options *options)
{
	struct watch *watch = g_new(struct watch, 1);

	*watch = (struct watch){ target, model_new(options), g_array_new(false, false, sizeof(struct trend)) };
	return watch;
}

void watch_free(struct watch *watch)
{
	g_queue_clear_full(&watch->readings, free_reading);
	g_array_unref(watch->trends);
	model_free(watch->model);
	g_free(watch);
}

const struct process *watch_process(const struct watch *watch)
{
	return watch->model->processes->pdata[0];
}

static int64_t rate_of(const struct watch *watch, int64_t before, int64_t after)
{
	double rate = watch->seconds > 0 ? ((double)after - (double)before) / watch->seconds : 0;

	return (int64_t)CLAMP(rate, -0x1p62, 0x1p62);
}

static void find_trends(struct watch *watch, const struct reading *oldest, const struct reading *newest)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < oldest->usages->len; i++)
		g_hash_table_insert(earlier, (void *)((struct usage *)oldest->usages->pdata[i])->stack,
				    oldest->usages->pdata[i]);
	watch->seconds = (double)(newest->time - oldest->time) / G_USEC_PER_SEC;
	watch->rate = rate_of(watch, oldest->total, newest->total);
	g_array_set_size(watch->trends, 0);
	for (unsigned i = 0; i < newest->usages->len; i++) {
		const struct usage *usage = newest->usages->pdata[i],
				   *before = g_hash_table_lookup(earlier, usage->stack);
		struct trend trend = { *usage, rate_of(watch, before ? before->amount : 0, usage->amount) };

		g_array_append_val(watch->trends, trend);
	}
}

bool watch_read(struct watch *watch, GError **error)
{
	struct model *model = watch->model;
	struct trace_input input = model_input(model, NULL);
	gint64 time = g_get_monotonic_time();

	model_clear(model);
	if (!trace_input_live_profile(&input, watch->target->file, watch->target->path, error))
		return false;
	const struct trace_summary *summary = &watch_process(watch)->summary;
	struct reading reading = { time, (int64_t)amount_less(summary->allocated, summary->freed).bytes,
				   usage_by_stack(model, MEASURE_LIVE) };

	g_queue_push_tail(&watch->readings, g_memdup2(&reading, sizeof reading));
	if (watch->readings.length > WATCH_WINDOW + 1)
		free_reading(g_queue_pop_head(&watch->readings));
	find_trends(watch, g_queue_peek_head(&watch->readings), &reading);
	return true;
}
