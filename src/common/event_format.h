/* The event log that EVENTS writes and `leaktrace events` reads: CSV as in RFC 4180. docs/events.md has the columns. */
#pragma once

#include <stdbool.h>

#define EVENT_LOG_HEADER                                                                                  \
	"time_ns,event,object_type,scope,thread,tag,bytes,pooled,ignored,id,context,pool_live,pool_peak," \
	"heap_live,heap_peak,resident,mapped,pid,tid\r\n"

/* The object type of the rows about malloc's blocks. */
#define EVENT_TYPE_HEAP "heap"

enum log_event { LOG_ALLOCATE, LOG_FREE, LOG_IGNORE, LOG_CREATE, LOG_DESTROY, LOG_ENTER, LOG_EXIT, LOG_EVENTS };

extern const char *const log_event_names[LOG_EVENTS];

/* The most bytes that event_format_text() writes for a text of this length. */
#define EVENT_TEXT_SIZE(length) (2 * (length) + 3)

/*
 * Writes a text as one field, without a NUL, and returns its end. An apostrophe goes before a text that a spreadsheet
 * would take for a formula.
 */
char *event_format_text(char *at, const char *text);

/*
 * Whether a text needs that apostrophe. A text that already starts with one does, so that readers can always remove the
 * first.
 */
bool event_format_needs_apostrophe(const char *text);
