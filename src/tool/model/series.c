#include "tool/model/series.h"

#include "tool/base/table.h"

enum { MOST_READINGS = 128 };

static void clear_reading(void *reading)
{
	g_array_unref(((struct series_reading *)reading)->levels);
}

struct series *series_new(void)
{
	struct series series = { g_hash_table_new(NULL, NULL), table_new(NULL),
				 g_array_new(false, false, sizeof(struct memory_row)),
				 g_array_new(false, false, sizeof(struct series_reading)), .stride = 1 };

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

static unsigned row_of(struct series *series, const struct memory_row *row)
{
	unsigned position = GPOINTER_TO_UINT(table_find(series->positions, KEY(row->kind, row->key)));

	if (!position) {
		position = g_array_set_size(series->rows, series->rows->len + 1)->len;
		table_put(series->positions, KEY(row->kind, row->key), GUINT_TO_POINTER(position));
	}
	g_array_index(series->rows, struct memory_row, position - 1) = *row;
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
	return -table_descending(((const struct series_level *)left)->row, ((const struct series_level *)right)->row);
}

static bool has_reading_at(const struct series *series, double time)
{
	for (unsigned i = 0; i < series->readings->len; i++)
		if (g_array_index(series->readings, struct series_reading, i).time == time)
			return true;
	return false;
}

void series_add(struct series *series, const struct model *model, double time, bool may_thin)
{
	if (has_reading_at(series, time))
		return;
	g_autoptr(GPtrArray) rows = memory_rows(model, series->keys);
	struct series_reading reading = { time, model->profile->memory->figures,
					  .levels = g_array_sized_new(false, false, sizeof(struct series_level),
								      rows->len) };

	for (unsigned i = 0; i < rows->len; i++) {
		const struct memory_row *row = rows->pdata[i];
		struct series_level level = { row_of(series, row),
					      { row->usage.amount, row->usage.blocks, row->size } };

		g_array_append_val(reading.levels, level);
		figure_add(&reading.live, row->kind == ROW_HEAP ? row->usage.amount : 0);
	}
	g_array_sort(reading.levels, by_row);
	if (may_thin)
		make_room(series);
	g_array_append_val(series->readings, reading);
	series->added++;
}
