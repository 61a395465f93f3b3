/* Reads an event log back, also after a spreadsheet has saved it. Columns are found by name. */
#pragma once

#include "common/event_format.h"
#include "tool/events/csv.h"

#include <stdio.h>

/* In the order of EVENT_LOG_HEADER. */
enum log_column {
	COLUMN_TIME,
	COLUMN_EVENT,
	COLUMN_TYPE,
	COLUMN_SCOPE,
	COLUMN_THREAD,
	COLUMN_TAG,
	COLUMN_BYTES,
	COLUMN_POOLED,
	COLUMN_IGNORED,
	COLUMN_ID,
	COLUMN_CONTEXT,
	COLUMN_POOL_LIVE,
	COLUMN_POOL_PEAK,
	COLUMN_HEAP_LIVE,
	COLUMN_HEAP_PEAK,
	COLUMN_RESIDENT,
	COLUMN_MAPPED,
	COLUMN_PID,
	COLUMN_TID,
	LOG_COLUMNS,
};

struct log_entry {
	const char *cells[LOG_COLUMNS]; /* names as the program gave them; "" where the file lacks the column */
	enum log_event event;
	bool is_pooled;
	uint64_t bytes, heap_peak, resident;
};

typedef void log_visitor(struct log_entry *entry, void *data);

bool log_read(const char *path, log_visitor *visit, void *data, GError **error);

/* Writes an entry as the runtime would. With `for_terminal`, control characters are replaced. */
void log_write(FILE *out, const struct log_entry *entry, bool for_terminal);

/* Returns LOG_EVENTS if no event has that name. */
enum log_event log_event_named(const char *name);
