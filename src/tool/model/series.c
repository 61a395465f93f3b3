#include "tool/model/series.h"

#include "tool/base/table.h"

#include <string.h>

enum { MOST_READINGS = 128 };

/* The parts are partly estimates, so their own growth counts only from this size, and this part of all growth. */
enum { LEAST_PART_GROWTH = 1 << 20, PART_FRACTION = 4 };

/* A block of this size may be touched only bit by bit. A small one takes up to so much more than it was asked for. */
enum { LARGE_BLOCK = 1 << 20, MOST_OVERHEAD = 24 };

enum figure { FIGURE_AMOUNT, FIGURE_COUNT, FIGURE_SIZE, FIGURES };

struct level {
	unsigned row;
	int64_t figures[FIGURES];
};

struct reading {
	double time;
	struct trace_memory figures;
	int64_t live;
	GArray *levels; /* by row */
};

struct series {
	GHashTable *keys, *positions; /* the latter plus 1, in `rows` */
	GArray *rows;                 /* of struct holding, for the kind and the stack */
	GArray *readings;
	unsigned added, stride;
};

static void clear_reading(void *reading)
{
	g_array_unref(((struct reading *)reading)->levels);
}

struct series *series_new(void)
{
	struct series series = { g_hash_table_new(NULL, NULL), table_new(NULL),
				 g_array_new(false, false, sizeof(struct holding)),
				 g_array_new(false, false, sizeof(struct reading)), .stride = 1 };

	g_array_set_clear_func(series.readings, clear_reading);
	return g_memdup2(&series, sizeof series);
}

void series_free(struct series *series)
{
	g_hash_table_unref(series->keys);
	g_hash_table_unref(series->positions);
	g_array_unref(series->rows);
	g_array_unref(series->readings);
	g_free(series);
}

static unsigned row_of(struct series *series, const struct holding *holding)
{
	unsigned position = GPOINTER_TO_UINT(table_find(series->positions, KEY(holding->kind, holding->key)));

	if (!position) {
		position = g_array_set_size(series->rows, series->rows->len + 1)->len;
		table_put(series->positions, KEY(holding->kind, holding->key), GUINT_TO_POINTER(position));
	}
	g_array_index(series->rows, struct holding, position - 1) = *holding;
	return position - 1;
}

/* The latest reading is always there, but stays only if it falls on the stride. */
static void make_room(struct series *series)
{
	GArray *readings = series->readings;

	if (series->added && (series->added - 1) % series->stride)
		g_array_remove_index(readings, readings->len - 1);
	if (readings->len < MOST_READINGS)
		return;
	for (unsigned i = 1; i < readings->len; i++)
		g_array_remove_index(readings, i);
	series->stride *= 2;
}

static int by_row(const void *left, const void *right)
{
	return -table_descending(((const struct level *)left)->row, ((const struct level *)right)->row);
}

static bool has_reading_at(const struct series *series, double time)
{
	for (unsigned i = 0; i < series->readings->len; i++)
		if (g_array_index(series->readings, struct reading, i).time == time)
			return true;
	return false;
}

void series_add(struct series *series, const struct model *model, double time, bool may_thin)
{
	if (has_reading_at(series, time))
		return;
	g_autoptr(GPtrArray) rows = memory_rows(model, series->keys);
	struct reading reading = { time, model->profile->memory->figures,
				   .levels = g_array_sized_new(false, false, sizeof(struct level), rows->len) };

	for (unsigned i = 0; i < rows->len; i++) {
		const struct holding *holding = rows->pdata[i];
		struct level level = { row_of(series, holding),
				       { holding->usage.amount, holding->usage.blocks, holding->size } };

		g_array_append_val(reading.levels, level);
		figure_add(&reading.live, holding->kind == HOLDING_HEAP ? holding->usage.amount : 0);
	}
	g_array_sort(reading.levels, by_row);
	if (may_thin)
		make_room(series);
	g_array_append_val(series->readings, reading);
	series->added++;
}

/* One row's figures at each reading, and how far each reading's levels have been gone through. */
struct history {
	const struct series *series;
	const double *times;
	unsigned count;
	unsigned *cursors;
	int64_t *figures[FIGURES];
	int64_t *explained[MEMORY_PARTS]; /* by the growers so far */
	int64_t *overhead;                /* of their blocks */
	struct holding large; /* of the contexts with large blocks that do not grow, the likeliest to be filling */
	int64_t large_rise;
	bool is_filling;
};

static const struct reading *reading_at(const struct history *history, unsigned index)
{
	return &g_array_index(history->series->readings, struct reading, index);
}

static void load_row(struct history *history, unsigned row)
{
	for (unsigned i = 0; i < history->count; i++) {
		const GArray *levels = reading_at(history, i)->levels;
		const struct level *level = history->cursors[i] < levels->len
						    ? &g_array_index(levels, struct level, history->cursors[i])
						    : NULL;
		bool is_there = level && level->row == row;

		for (int figure = 0; figure < FIGURES; figure++)
			history->figures[figure][i] = is_there ? level->figures[figure] : 0;
		history->cursors[i] += is_there;
	}
}

static struct steady judge(const struct history *history, enum figure figure)
{
	return steady_judge(history->times, history->figures[figure], history->count);
}

/* The plain change, for the figure that goes with the one that was judged. */
static struct steady change_of(const struct history *history, enum figure figure)
{
	double seconds = history->times[history->count - 1];
	double growth = (double)history->figures[figure][history->count - 1] - (double)history->figures[figure][0];

	return (struct steady){ false, seconds > 0 ? MAX(growth, 0) / seconds : 0, (int64_t)CLAMP(growth, 0, 0x1p62) };
}

static struct holding last_of(const struct history *history, struct holding row)
{
	unsigned last = history->count - 1;

	return (struct holding){ { row.usage.stack, history->figures[FIGURE_AMOUNT][last],
				   history->figures[FIGURE_COUNT][last] },
				 row.kind,
				 history->figures[FIGURE_SIZE][last] };
}

static void note_if_large(struct history *history, struct holding now)
{
	int64_t rise = change_of(history, FIGURE_AMOUNT).growth;

	if (now.kind != HOLDING_HEAP || now.usage.blocks <= 0 || now.usage.amount / now.usage.blocks < LARGE_BLOCK ||
	    rise < history->large_rise ||
	    (rise == history->large_rise && now.usage.amount <= history->large.usage.amount))
		return;
	history->large = now;
	history->large_rise = rise;
}

static void add_if_growing(struct outlook *outlook, struct history *history, struct holding row)
{
	static const enum memory_part parts[] = { PART_HEAP, PART_MAPPINGS, PART_STACKS };
	unsigned last = history->count - 1;
	enum figure judged = row.kind >= HOLDING_THREAD ? FIGURE_COUNT : FIGURE_AMOUNT;
	struct steady steady = judge(history, judged);

	if (!steady.grows && row.kind == HOLDING_MAPPING)
		steady = judge(history, judged = FIGURE_SIZE);
	if (!steady.grows)
		return note_if_large(history, last_of(history, row));
	struct grower grower = { last_of(history, row),
				 judged == FIGURE_COUNT ? change_of(history, FIGURE_AMOUNT) : steady,
				 judged == FIGURE_COUNT ? steady : change_of(history, FIGURE_COUNT),
				 judged != FIGURE_SIZE,
				 row.kind == HOLDING_HEAP ? steady.per_second
							  : change_of(history, FIGURE_SIZE).per_second,
				 .levels = g_array_new(false, false, sizeof(int64_t)) };

	g_array_append_vals(grower.levels, history->figures[judged], history->count);
	g_ptr_array_add(outlook->growers, g_memdup2(&grower, sizeof grower));
	for (unsigned i = 0; row.kind != HOLDING_DESCRIPTOR && i <= last; i++)
		figure_add(&history->explained[parts[row.kind]][i], history->figures[FIGURE_AMOUNT][i]);
	for (unsigned i = 0; row.kind == HOLDING_HEAP && i <= last; i++)
		figure_add(&history->overhead[i],
			   (int64_t)((uint64_t)history->figures[FIGURE_COUNT][i] * MOST_OVERHEAD));
}

/*
 * An array that doubles grows in rare steps, but becomes resident steadily. It gets the allocator's unexplained growth
 * if it took such a step, or if the heap has been larger than all that is resident, so that some of it was untouched.
 */
static void add_if_filling(struct outlook *outlook, struct history *history)
{
	int64_t *levels = history->figures[FIGURE_AMOUNT], explained = 0;
	bool has_evidence = history->large_rise > 0;

	for (unsigned i = 0; i < history->count; i++) {
		const struct reading *reading = reading_at(history, i);
		uint64_t resident = reading->figures.parts[PART_HEAP] + reading->figures.parts[PART_ALLOCATOR_FREE];

		has_evidence |= (uint64_t)reading->live > resident + LARGE_BLOCK;
		levels[i] = (int64_t)(resident - (uint64_t)history->explained[PART_HEAP][i] -
				      (uint64_t)history->overhead[i]);
	}
	for (unsigned i = 0; i < outlook->growers->len; i++)
		figure_add(&explained, ((struct grower *)outlook->growers->pdata[i])->bytes.growth);

	struct steady steady = judge(history, FIGURE_AMOUNT);

	if (!has_evidence || !steady.grows || steady.growth > history->large.usage.amount ||
	    steady.growth < MAX(LEAST_PART_GROWTH, explained / PART_FRACTION))
		return;
	struct grower grower = { history->large, steady, .is_resident = true, .is_filling = true,
				 .levels = g_array_new(false, false, sizeof(int64_t)) };

	g_array_append_vals(grower.levels, levels, history->count);
	g_ptr_array_add(outlook->growers, g_memdup2(&grower, sizeof grower));
	history->is_filling = true;
}

/*
 * After an attach, memory passes between the heap and the older rest without growing. So the two are judged together,
 * as the one of them that grew more.
 */
static uint64_t unexplained(const struct history *history, unsigned index, enum memory_part part)
{
	const struct reading *reading = reading_at(history, index);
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
static void judge_parts(struct outlook *outlook, struct history *history, int64_t explained)
{
	for (int part = history->is_filling ? PART_MAPPINGS : 0; part < MEMORY_PARTS; part++) {
		for (unsigned i = 0; i < history->count; i++)
			history->figures[FIGURE_AMOUNT][i] = (int64_t)unexplained(history, i, part);

		struct steady steady = judge(history, FIGURE_AMOUNT);

		if (steady.grows && part != PART_FILES && part != PART_LEAKTRACE &&
		    steady.growth >= MAX(LEAST_PART_GROWTH, explained / PART_FRACTION))
			outlook->parts[part] = steady;
	}
}

static bool is_storage_of_thread(const struct grower *grower)
{
	const struct stack *stack = grower->now.usage.stack;

	for (unsigned i = 0; grower->now.kind == HOLDING_HEAP && i < stack->count; i++)
		if (stack->frames[i]->function && strstr(stack->frames[i]->function, "_dl_allocate_tls"))
			return true;
	return false;
}

/* glibc allocates a little for each thread, which is not a second problem. */
static void fold_into_threads(GPtrArray *growers)
{
	bool has_threads = false;

	for (unsigned i = 0; i < growers->len; i++)
		has_threads |= ((struct grower *)growers->pdata[i])->now.kind == HOLDING_THREAD;
	for (unsigned i = growers->len; has_threads && i--;)
		if (is_storage_of_thread(growers->pdata[i]))
			g_ptr_array_remove_index(growers, i);
}

static double growth_of_heap_contexts(const struct outlook *outlook)
{
	double sum = 0;

	for (unsigned i = 0; i < outlook->growers->len; i++) {
		const struct grower *grower = outlook->growers->pdata[i];

		sum += grower->now.kind == HOLDING_HEAP ? (double)grower->bytes.growth : 0;
	}
	return sum;
}

/*
 * After an attach, a full cache seems to grow for as long as it replaces older blocks, whose frees are not counted. The
 * heap as a whole tells how much of the growth is that. If it is nearly all, the contexts are not listed.
 */
static void discount_replacements(struct outlook *outlook, struct history *history)
{
	enum { LEAST_REPLACED = 256 << 10 };
	const struct trace_memory *first = &reading_at(history, 0)->figures,
				  *last = &reading_at(history, history->count - 1)->figures;
	int64_t *explained = history->explained[PART_HEAP];
	/* What was replaced during a warm-up is not part of the steady growth in the first place. */
	double gross =
		MIN((double)explained[history->count - 1] - (double)explained[0], growth_of_heap_contexts(outlook));
	double net = (double)last->parts[PART_HEAP] + (double)last->older - (double)first->parts[PART_HEAP] -
		     (double)first->older;
	double untouched = (double)last->allocator_retained - (double)first->allocator_retained;
	double replaced = gross - MAX(net + MAX(untouched, 0), 0);

	if (!last->is_attached || replaced < MAX(LEAST_REPLACED, gross / PART_FRACTION))
		return;
	outlook->replaced_share = replaced / gross;
	if (outlook->replaced_share < 0.9)
		return;
	for (unsigned i = outlook->growers->len; i--;)
		if (((struct grower *)outlook->growers->pdata[i])->now.kind == HOLDING_HEAP)
			g_ptr_array_remove_index(outlook->growers, i);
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

static void add_up_growers(struct outlook *outlook, const struct series *series)
{
	const struct reading *last = &g_array_index(series->readings, struct reading, series->readings->len - 1);
	double descriptors = 0, descriptors_per_second = 0;

	for (unsigned i = 0; i < outlook->growers->len; i++) {
		const struct grower *grower = outlook->growers->pdata[i];
		double share = grower->now.kind == HOLDING_HEAP ? 1 - outlook->replaced_share : 1;

		figure_add(&outlook->bytes, (int64_t)((double)grower->bytes.growth * share));
		figure_add(&outlook->resources, grower->now.kind >= HOLDING_THREAD ? grower->count.growth : 0);
		outlook->resident_per_second += grower->is_resident ? grower->bytes.per_second * share : 0;
		outlook->mapped_per_second += grower->mapped_per_second * share;
		descriptors_per_second += grower->now.kind == HOLDING_DESCRIPTOR ? grower->count.per_second : 0;
	}
	for (unsigned i = 0; i < last->levels->len; i++) {
		const struct level *level = &g_array_index(last->levels, struct level, i);

		if (g_array_index(series->rows, struct holding, level->row).kind == HOLDING_DESCRIPTOR)
			descriptors += (double)level->figures[FIGURE_COUNT];
	}
	if (descriptors_per_second > 0 && last->figures.descriptor_limit)
		outlook->seconds_to_descriptor_limit =
			MAX((double)last->figures.descriptor_limit - descriptors, 0) / descriptors_per_second;
}

static void add_up_parts(struct outlook *outlook, struct history *history)
{
	const struct trace_memory *last = &reading_at(history, history->count - 1)->figures;

	for (int part = 0; part < MEMORY_PARTS; part++) {
		figure_add(&outlook->bytes, outlook->parts[part].growth);
		outlook->resident_per_second += outlook->parts[part].per_second;
		outlook->mapped_per_second += part <= PART_ALLOCATOR_FREE ? outlook->parts[part].per_second : 0;
	}
	if (outlook->resident_per_second > 0 && last->limit_kind != LIMIT_UNKNOWN)
		outlook->seconds_to_memory_limit = (double)last->room / outlook->resident_per_second;
	if (outlook->mapped_per_second <= 0 || !last->address_limit)
		return;
	double seconds = (double)last->address_room / outlook->mapped_per_second;

	outlook->is_limited_by_addresses =
		outlook->seconds_to_memory_limit < 0 || seconds < outlook->seconds_to_memory_limit;
	if (outlook->is_limited_by_addresses)
		outlook->seconds_to_memory_limit = seconds;
}

static int by_time(const void *first, const void *second)
{
	const struct reading *left = first, *right = second;

	return (left->time > right->time) - (left->time < right->time);
}

static void free_grower(void *grower)
{
	g_array_unref(((struct grower *)grower)->levels);
	g_free(grower);
}

static struct outlook start_outlook(struct series *series)
{
	struct outlook outlook = { series->added,
				   .times = g_array_new(false, false, sizeof(double)),
				   .figures = g_array_new(false, false, sizeof(struct trace_memory)),
				   .growers = g_ptr_array_new_with_free_func(free_grower),
				   .seconds_to_memory_limit = -1,
				   .seconds_to_descriptor_limit = -1 };

	g_array_sort(series->readings, by_time);
	for (unsigned i = 0; i < series->readings->len; i++) {
		const struct reading *reading = &g_array_index(series->readings, struct reading, i);

		outlook.seconds = reading->time - g_array_index(series->readings, struct reading, 0).time;
		g_array_append_val(outlook.times, outlook.seconds);
		g_array_append_val(outlook.figures, reading->figures);
	}
	return outlook;
}

struct outlook series_outlook(struct series *series)
{
	struct outlook outlook = start_outlook(series);
	unsigned count = series->readings->len;
	g_autofree unsigned *cursors = g_new0(unsigned, count);
	g_autofree int64_t *room = g_new0(int64_t, (size_t)count * (FIGURES + MEMORY_PARTS + 1));
	struct history history = { series, (const void *)outlook.times->data, count, cursors };

	for (size_t i = 0; i < FIGURES; i++)
		history.figures[i] = room + i * count;
	for (size_t i = 0; i < MEMORY_PARTS; i++)
		history.explained[i] = room + (FIGURES + i) * count;
	history.overhead = room + (size_t)(FIGURES + MEMORY_PARTS) * count;
	for (unsigned row = 0; row < series->rows->len; row++) {
		load_row(&history, row);
		add_if_growing(&outlook, &history, g_array_index(series->rows, struct holding, row));
	}
	discount_replacements(&outlook, &history);
	add_if_filling(&outlook, &history);
	fold_into_threads(outlook.growers);
	g_ptr_array_sort(outlook.growers, by_speed);
	add_up_growers(&outlook, series);
	judge_parts(&outlook, &history, outlook.bytes);
	add_up_parts(&outlook, &history);
	return outlook;
}

void outlook_clear(struct outlook *outlook)
{
	g_clear_pointer(&outlook->times, g_array_unref);
	g_clear_pointer(&outlook->figures, g_array_unref);
	g_clear_pointer(&outlook->growers, g_ptr_array_unref);
}
