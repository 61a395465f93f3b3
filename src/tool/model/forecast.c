#include "tool/model/forecast.h"

#include <string.h>

/* The parts are partly estimates, so their own growth counts only from this size, and this part of all growth. */
enum { LEAST_PART_GROWTH = 1 << 20, PART_FRACTION = 4 };

/* A block of this size may be touched only bit by bit. A small one takes up to so much more than it was asked for. */
enum { LARGE_BLOCK = 1 << 20, MOST_OVERHEAD = 24 };

/* One row's figures at each reading, and how far each reading's levels have been gone through. */
struct history {
	const struct series *series;
	const double *times;
	unsigned count;
	unsigned *cursors;
	int64_t *figures[FIGURES];
	int64_t *explained[MEMORY_PARTS]; /* by the growers so far */
	int64_t *overhead;                /* of their blocks */
	struct memory_row large; /* of the contexts with large blocks that do not grow, the likeliest to be filling */
	int64_t large_rise;
	bool is_filling;
};

static const struct series_reading *reading_at(const struct history *history, unsigned index)
{
	return &g_array_index(history->series->readings, struct series_reading, index);
}

static void load_row(struct history *history, unsigned row)
{
	for (unsigned i = 0; i < history->count; i++) {
		const GArray *levels = reading_at(history, i)->levels;
		const struct series_level *level =
			history->cursors[i] < levels->len
				? &g_array_index(levels, struct series_level, history->cursors[i])
				: NULL;
		bool is_there = level && level->row == row;

		for (int figure = 0; figure < FIGURES; figure++)
			history->figures[figure][i] = is_there ? level->figures[figure] : 0;
		history->cursors[i] += is_there;
	}
}

static struct steady judge(const struct history *history, enum series_figure figure)
{
	return steady_judge(history->times, history->figures[figure], history->count);
}

/* The plain change, for the figure that goes with the one that was judged. */
static struct steady change_of(const struct history *history, enum series_figure figure)
{
	double seconds = history->times[history->count - 1];
	double growth = (double)history->figures[figure][history->count - 1] - (double)history->figures[figure][0];

	return (struct steady){ false, seconds > 0 ? MAX(growth, 0) / seconds : 0, (int64_t)CLAMP(growth, 0, 0x1p62) };
}

static struct memory_row last_of(const struct history *history, struct memory_row row)
{
	unsigned last = history->count - 1;

	return (struct memory_row){ { row.usage.stack, history->figures[FIGURE_AMOUNT][last],
				      history->figures[FIGURE_COUNT][last] },
				    row.kind,
				    history->figures[FIGURE_SIZE][last] };
}

static void note_if_large(struct history *history, struct memory_row now)
{
	int64_t rise = change_of(history, FIGURE_AMOUNT).growth;

	if (now.kind != ROW_HEAP || now.usage.blocks <= 0 || now.usage.amount / now.usage.blocks < LARGE_BLOCK ||
	    rise < history->large_rise ||
	    (rise == history->large_rise && now.usage.amount <= history->large.usage.amount))
		return;
	history->large = now;
	history->large_rise = rise;
}

static void add_if_growing(struct forecast *forecast, struct history *history, struct memory_row row)
{
	static const enum memory_part parts[] = { PART_HEAP, PART_MAPPINGS, PART_STACKS };
	unsigned last = history->count - 1;
	enum series_figure judged = row.kind >= ROW_THREAD ? FIGURE_COUNT : FIGURE_AMOUNT;
	struct steady steady = judge(history, judged);

	if (!steady.grows && row.kind == ROW_MAPPING)
		steady = judge(history, judged = FIGURE_SIZE);
	if (!steady.grows)
		return note_if_large(history, last_of(history, row));
	struct grower grower = { last_of(history, row),
				 judged == FIGURE_COUNT ? change_of(history, FIGURE_AMOUNT) : steady,
				 judged == FIGURE_COUNT ? steady : change_of(history, FIGURE_COUNT),
				 judged != FIGURE_SIZE,
				 row.kind == ROW_HEAP ? steady.per_second : change_of(history, FIGURE_SIZE).per_second,
				 .levels = g_array_new(false, false, sizeof(int64_t)) };

	g_array_append_vals(grower.levels, history->figures[judged], history->count);
	g_ptr_array_add(forecast->growers, g_memdup2(&grower, sizeof grower));
	for (unsigned i = 0; row.kind != ROW_DESCRIPTOR && i <= last; i++)
		figure_add(&history->explained[parts[row.kind]][i], history->figures[FIGURE_AMOUNT][i]);
	for (unsigned i = 0; row.kind == ROW_HEAP && i <= last; i++)
		figure_add(&history->overhead[i],
			   (int64_t)((uint64_t)history->figures[FIGURE_COUNT][i] * MOST_OVERHEAD));
}

/*
 * An array that doubles grows in rare steps, but becomes resident steadily. It gets the allocator's unexplained growth
 * if it took such a step, or if the heap has been larger than all that is resident, so that some of it was untouched.
 */
static void add_if_filling(struct forecast *forecast, struct history *history)
{
	int64_t *levels = history->figures[FIGURE_AMOUNT], explained = 0;
	bool has_evidence = history->large_rise > 0;

	for (unsigned i = 0; i < history->count; i++) {
		const struct series_reading *reading = reading_at(history, i);
		uint64_t resident = reading->figures.parts[PART_HEAP] + reading->figures.parts[PART_ALLOCATOR_FREE];

		has_evidence |= (uint64_t)reading->live > resident + LARGE_BLOCK;
		levels[i] = (int64_t)(resident - (uint64_t)history->explained[PART_HEAP][i] -
				      (uint64_t)history->overhead[i]);
	}
	for (unsigned i = 0; i < forecast->growers->len; i++)
		figure_add(&explained, ((struct grower *)forecast->growers->pdata[i])->bytes.growth);

	struct steady steady = judge(history, FIGURE_AMOUNT);

	if (!has_evidence || !steady.grows || steady.growth > history->large.usage.amount ||
	    steady.growth < MAX(LEAST_PART_GROWTH, explained / PART_FRACTION))
		return;
	struct grower grower = { history->large, steady, .is_resident = true, .is_filling = true,
				 .levels = g_array_new(false, false, sizeof(int64_t)) };

	g_array_append_vals(grower.levels, levels, history->count);
	g_ptr_array_add(forecast->growers, g_memdup2(&grower, sizeof grower));
	history->is_filling = true;
}

/*
 * After an attach, memory passes between the heap and the older rest without growing. So the two are judged together,
 * as the one of them that grew more.
 */
static uint64_t unexplained(const struct history *history, unsigned index, enum memory_part part)
{
	const struct series_reading *reading = reading_at(history, index);
	const uint64_t *parts = reading->figures.parts, *first = reading_at(history, 0)->figures.parts;
	const uint64_t *last = reading_at(history, history->count - 1)->figures.parts;

	if (!reading->figures.is_attached || (part != PART_HEAP && part != PART_OTHER))
		return (part == PART_HEAP ? (uint64_t)reading->live : parts[part]) -
		       (uint64_t)history->explained[part][index];
	const int64_t *explained = history->explained[PART_HEAP];
	uint64_t in_heap =
		last[PART_HEAP] - first[PART_HEAP] - (uint64_t)explained[history->count - 1] + (uint64_t)explained[0];
	bool is_heap = (int64_t)in_heap >= (int64_t)(last[PART_OTHER] - first[PART_OTHER]);

	if (is_heap != (part == PART_HEAP))
		return 0;
	return parts[PART_HEAP] + parts[PART_OTHER] - (uint64_t)explained[index] - (uint64_t)history->overhead[index];
}

/* Files are left out: the kernel drops their pages when it needs the memory. */
static void judge_parts(struct forecast *forecast, struct history *history, int64_t explained)
{
	for (int part = history->is_filling ? PART_MAPPINGS : 0; part < MEMORY_PARTS; part++) {
		for (unsigned i = 0; i < history->count; i++)
			history->figures[FIGURE_AMOUNT][i] = (int64_t)unexplained(history, i, part);

		struct steady steady = judge(history, FIGURE_AMOUNT);

		if (steady.grows && part != PART_FILES && part != PART_LEAKTRACE &&
		    steady.growth >= MAX(LEAST_PART_GROWTH, explained / PART_FRACTION))
			forecast->parts[part] = steady;
	}
}

static bool is_storage_of_thread(const struct grower *grower)
{
	const struct stack *stack = grower->now.usage.stack;

	for (unsigned i = 0; grower->now.kind == ROW_HEAP && i < stack->count; i++)
		if (stack->frames[i]->function && strstr(stack->frames[i]->function, "_dl_allocate_tls"))
			return true;
	return false;
}

/* glibc allocates a little for each thread, which is not a second problem. */
static void fold_into_threads(GPtrArray *growers)
{
	bool has_threads = false;

	for (unsigned i = 0; i < growers->len; i++)
		has_threads |= ((struct grower *)growers->pdata[i])->now.kind == ROW_THREAD;
	for (unsigned i = growers->len; has_threads && i--;)
		if (is_storage_of_thread(growers->pdata[i]))
			g_ptr_array_remove_index(growers, i);
}

static double growth_of_heap_contexts(const struct forecast *forecast)
{
	double sum = 0;

	for (unsigned i = 0; i < forecast->growers->len; i++) {
		const struct grower *grower = forecast->growers->pdata[i];

		sum += grower->now.kind == ROW_HEAP ? (double)grower->bytes.growth : 0;
	}
	return sum;
}

/*
 * After an attach, a full cache seems to grow for as long as it replaces older blocks, whose frees are not counted. The
 * heap as a whole tells how much of the growth is that. If it is nearly all, the contexts are not listed.
 */
static void discount_replacements(struct forecast *forecast, struct history *history)
{
	enum { LEAST_REPLACED = 256 << 10 };
	const struct trace_memory *first = &reading_at(history, 0)->figures,
				  *last = &reading_at(history, history->count - 1)->figures;
	int64_t *explained = history->explained[PART_HEAP];
	/* What was replaced during a warm-up is not part of the steady growth in the first place. */
	double gross =
		MIN((double)explained[history->count - 1] - (double)explained[0], growth_of_heap_contexts(forecast));
	double net = (double)last->parts[PART_HEAP] + (double)last->older - (double)first->parts[PART_HEAP] -
		     (double)first->older;
	double untouched = (double)last->allocator_retained - (double)first->allocator_retained;
	double replaced = gross - MAX(net + MAX(untouched, 0), 0);

	if (!last->is_attached || replaced < MAX(LEAST_REPLACED, gross / PART_FRACTION))
		return;
	forecast->replaced_share = replaced / gross;
	if (forecast->replaced_share < 0.9)
		return;
	for (unsigned i = forecast->growers->len; i--;)
		if (((struct grower *)forecast->growers->pdata[i])->now.kind == ROW_HEAP)
			g_ptr_array_remove_index(forecast->growers, i);
	memset(explained, 0, history->count * sizeof *explained);
	memset(history->overhead, 0, history->count * sizeof *explained);
}

static int by_speed(const void *first, const void *second)
{
	const struct grower *left = *(void *const *)first, *right = *(void *const *)second;
	bool by_bytes = left->bytes.per_second != right->bytes.per_second;
	double difference = by_bytes ? right->bytes.per_second - left->bytes.per_second
				     : right->count.per_second - left->count.per_second;

	return (difference > 0) - (difference < 0);
}

static void add_up_growers(struct forecast *forecast, const struct series *series)
{
	const struct series_reading *last =
		&g_array_index(series->readings, struct series_reading, series->readings->len - 1);
	double descriptors = 0, descriptors_per_second = 0;

	for (unsigned i = 0; i < forecast->growers->len; i++) {
		const struct grower *grower = forecast->growers->pdata[i];
		double share = grower->now.kind == ROW_HEAP ? 1 - forecast->replaced_share : 1;

		figure_add(&forecast->bytes, (int64_t)((double)grower->bytes.growth * share));
		figure_add(&forecast->resources, grower->now.kind >= ROW_THREAD ? grower->count.growth : 0);
		forecast->resident_per_second += grower->is_resident ? grower->bytes.per_second * share : 0;
		forecast->mapped_per_second += grower->mapped_per_second * share;
		descriptors_per_second += grower->now.kind == ROW_DESCRIPTOR ? grower->count.per_second : 0;
	}
	for (unsigned i = 0; i < last->levels->len; i++) {
		const struct series_level *level = &g_array_index(last->levels, struct series_level, i);

		if (g_array_index(series->rows, struct memory_row, level->row).kind == ROW_DESCRIPTOR)
			descriptors += (double)level->figures[FIGURE_COUNT];
	}
	if (descriptors_per_second > 0 && last->figures.descriptor_limit)
		forecast->seconds_to_descriptor_limit =
			MAX((double)last->figures.descriptor_limit - descriptors, 0) / descriptors_per_second;
}

static void add_up_parts(struct forecast *forecast, struct history *history)
{
	const struct trace_memory *last = &reading_at(history, history->count - 1)->figures;

	for (int part = 0; part < MEMORY_PARTS; part++) {
		figure_add(&forecast->bytes, forecast->parts[part].growth);
		forecast->resident_per_second += forecast->parts[part].per_second;
		forecast->mapped_per_second += part <= PART_ALLOCATOR_FREE ? forecast->parts[part].per_second : 0;
	}
	if (forecast->resident_per_second > 0 && last->limit_kind != LIMIT_UNKNOWN)
		forecast->seconds_to_memory_limit = (double)last->room / forecast->resident_per_second;
	if (forecast->mapped_per_second <= 0 || !last->address_limit)
		return;
	double seconds = (double)last->address_room / forecast->mapped_per_second;

	forecast->is_limited_by_addresses =
		forecast->seconds_to_memory_limit < 0 || seconds < forecast->seconds_to_memory_limit;
	if (forecast->is_limited_by_addresses)
		forecast->seconds_to_memory_limit = seconds;
}

static int by_time(const void *first, const void *second)
{
	const struct series_reading *left = first, *right = second;

	return (left->time > right->time) - (left->time < right->time);
}

static void free_grower(void *grower)
{
	g_array_unref(((struct grower *)grower)->levels);
	g_free(grower);
}

static struct forecast start_forecast(struct series *series)
{
	struct forecast forecast = { series->added,
				     .times = g_array_new(false, false, sizeof(double)),
				     .figures = g_array_new(false, false, sizeof(struct trace_memory)),
				     .growers = g_ptr_array_new_with_free_func(free_grower),
				     .seconds_to_memory_limit = -1,
				     .seconds_to_descriptor_limit = -1 };

	g_array_sort(series->readings, by_time);
	for (unsigned i = 0; i < series->readings->len; i++) {
		const struct series_reading *reading = &g_array_index(series->readings, struct series_reading, i);

		forecast.seconds = reading->time - g_array_index(series->readings, struct series_reading, 0).time;
		g_array_append_val(forecast.times, forecast.seconds);
		g_array_append_val(forecast.figures, reading->figures);
	}
	return forecast;
}

struct forecast forecast_make(struct series *series)
{
	struct forecast forecast = start_forecast(series);
	unsigned count = series->readings->len;
	g_autofree unsigned *cursors = g_new0(unsigned, count);
	g_autofree int64_t *room = g_new0(int64_t, (size_t)count * (FIGURES + MEMORY_PARTS + 1));
	struct history history = { series, (const void *)forecast.times->data, count, cursors };

	for (size_t i = 0; i < FIGURES; i++)
		history.figures[i] = room + i * count;
	for (size_t i = 0; i < MEMORY_PARTS; i++)
		history.explained[i] = room + (FIGURES + i) * count;
	history.overhead = room + (size_t)(FIGURES + MEMORY_PARTS) * count;
	for (unsigned row = 0; row < series->rows->len; row++) {
		load_row(&history, row);
		add_if_growing(&forecast, &history, g_array_index(series->rows, struct memory_row, row));
	}
	discount_replacements(&forecast, &history);
	add_if_filling(&forecast, &history);
	fold_into_threads(forecast.growers);
	g_ptr_array_sort(forecast.growers, by_speed);
	add_up_growers(&forecast, series);
	judge_parts(&forecast, &history, forecast.bytes);
	add_up_parts(&forecast, &history);
	return forecast;
}

void forecast_clear(struct forecast *forecast)
{
	g_clear_pointer(&forecast->times, g_array_unref);
	g_clear_pointer(&forecast->figures, g_array_unref);
	g_clear_pointer(&forecast->growers, g_ptr_array_unref);
}
