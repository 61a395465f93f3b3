#include "tool/render/text/columns.h"

#include "tool/base/message.h"

/* One very long name must not push every row's numbers off the screen. */
enum { MAX_COLUMNS = 12, WIDEST = 48 };

struct columns {
	unsigned text_count;
	int widths[MAX_COLUMNS];
	GPtrArray *rows; /* arrays of printable cells; a remark has just one */
};

struct columns *columns_new(unsigned text_count)
{
	struct columns *columns = g_new0(struct columns, 1);

	columns->text_count = text_count;
	columns->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	return columns;
}

static GPtrArray *new_row(struct columns *columns)
{
	GPtrArray *row = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(columns->rows, row);
	return row;
}

void columns_add_row(struct columns *columns, ...)
{
	GPtrArray *row = new_row(columns);
	va_list cells;

	va_start(cells, columns);
	for (const char *text; row->len < MAX_COLUMNS && (text = va_arg(cells, const char *));) {
		char *cell = message_printable(text);
		int width = (int)page_width(cell);

		columns->widths[row->len] = MAX(columns->widths[row->len], MIN(width, WIDEST));
		g_ptr_array_add(row, cell);
	}
	va_end(cells);
}

void columns_add_remark(struct columns *columns, const char *remark)
{
	g_ptr_array_add(new_row(columns), message_printable(remark));
}

static char *set_row(const struct columns *columns, const GPtrArray *row)
{
	GString *line = g_string_new(NULL);

	for (unsigned i = 0; i < row->len; i++) {
		const char *cell = row->pdata[i];
		int room = columns->widths[i] - (int)page_width(cell),
		    before = i < columns->text_count ? 0 : MAX(room, 0);

		g_string_append_printf(line, "%*s%s%*s  ", before, "", cell, MAX(room, 0) - before, "");
	}
	return g_strchomp(g_string_free(line, false));
}

void columns_finish(struct columns *columns, struct page *page)
{
	page_gap(page);
	for (unsigned i = 0; i < columns->rows->len; i++) {
		const GPtrArray *row = columns->rows->pdata[i];
		g_autofree char *line = set_row(columns, row);

		page_line(page, row->len == 1 ? STYLE_DIM : i ? STYLE_PLAIN : STYLE_BOLD, "%s", line);
	}
	g_ptr_array_unref(columns->rows);
	g_free(columns);
}
