/*
 * Parses and validates a trace, which is untrusted input. In a `struct trace`, every string is terminated, every enum
 * is in range, every id that a record refers to exists, and parents come before their children.
 */
#pragma once

#include "common/trace_format.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct trace_named_module {
	struct trace_module module;
	const char *path;
};

struct trace_named_script {
	struct trace_script script;
	const char *function, *file;
};

struct trace_named_test {
	struct trace_test test; /* its root is not validated */
	const char *name;
};

struct trace_error_entry {
	struct trace_error error;
	const struct trace_event *events;
	size_t event_count;
};

/* A record from TRACE_SCOPE to TRACE_CRASH. Its scopes are not validated, nor the API's ids: a lookup may fail. */
struct trace_annotation {
	enum trace_type type;
	const void *record;
	const char *name, *second_name; /* NULL if the record has no such string */
};

struct trace {
	struct trace_process process;
	const char *executable, *directory, *allocator;
	GPtrArray *arguments;
	bool has_summary;
	struct trace_summary summary;
	GPtrArray *unchecked, *notices, *suppressions; /* strings */
	GPtrArray *suppression_files;                  /* parallel to the last: a name, or "" */

	/* Sorted by id, for trace_index(). */
	GArray *modules, *scripts; /* struct trace_named_module, struct trace_named_script */
	GArray *frames, *threads, *nodes, *roots, *retention_nodes;

	GArray *counters, *links, *timeline;
	GArray *changes;          /* struct trace_change, of all threads */
	uint64_t change_interval; /* the longest of any thread; 0 without TRACE_GROWTH */
	GArray *errors;           /* struct trace_error_entry */
	GArray *annotations;      /* struct trace_annotation, in the order read */
	GArray *tests;            /* struct trace_named_test */
	uint64_t runners;

	struct trace_injected injected; /* its key is 0 if no call has failed; its nodes are not validated */
	const char *cause, *functions;
	bool has_search;
	struct trace_search search;

	GByteArray *bytes; /* the whole trace as it was read; the strings point into it */
};

enum { TRACE_ABSENT = -1 };

/* Reads the trace that starts at the file's position. `name` is for messages. */
struct trace *trace_read(FILE *file, const char *name, GError **error);
void trace_free(struct trace *trace);

/* The position of an id in one of the sorted arrays, or TRACE_ABSENT. */
int trace_index(const GArray *rows, uint32_t id);

/*
 * The next optional record of a type, from `*position` on, which starts at 0; or NULL. Shorter ones than `size` are
 * skipped, and nothing in it is validated.
 */
const void *trace_next_record(const struct trace *trace, uint32_t type, size_t size, size_t *position);

/* The size of such a record. */
static inline size_t trace_record_size(const void *record)
{
	return ((const struct trace_record *)record)[-1].size;
}

/* For trace_read(): sorts the arrays, and returns what is wrong with their contents, or NULL. */
const char *trace_check(struct trace *trace);
