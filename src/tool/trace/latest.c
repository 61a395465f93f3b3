#include "tool/trace/latest.h"

#include "tool/base/table.h"

struct latest {
	struct trace_input input;
	GHashTable *processes; /* struct last_trace, by pid and image */
	GPtrArray *held;       /* those that have had a snapshot, in the order of their first */
	unsigned left_out;
};

struct last_trace {
	GByteArray *snapshot; /* NULL once a trace has been passed on */
	uint64_t duration;
};

static void free_last_trace(void *data)
{
	g_clear_pointer(&((struct last_trace *)data)->snapshot, g_byte_array_unref);
	g_free(data);
}

struct latest *latest_new(struct trace_input input)
{
	return g_memdup2(&(struct latest){ input, table_new(free_last_trace), g_ptr_array_new() },
			 sizeof(struct latest));
}

void latest_free(struct latest *latest)
{
	g_hash_table_unref(latest->processes);
	g_ptr_array_unref(latest->held);
	g_free(latest);
}

static void visit(void *data, const struct trace *trace)
{
	struct latest *latest = data;
	struct key key = KEY(trace->process.pid, trace->process.image);
	struct last_trace *last = table_find(latest->processes, key);
	bool is_snapshot = trace->process.ending >= ENDING_RUNNING && trace->has_summary;

	latest->left_out += last && (is_snapshot || last->snapshot);
	if (is_snapshot && last && (!last->snapshot || trace->process.duration < last->duration))
		return;
	if (!last) {
		last = table_put(latest->processes, key, g_new0(struct last_trace, 1));
		if (is_snapshot)
			g_ptr_array_add(latest->held, last);
	}
	g_clear_pointer(&last->snapshot, g_byte_array_unref);
	*last = (struct last_trace){ is_snapshot ? g_byte_array_ref(trace->bytes) : NULL, trace->process.duration };
	if (!is_snapshot)
		latest->input.visit(latest->input.data, trace);
}

struct trace_input latest_input(struct latest *latest)
{
	return (struct trace_input){ latest->input.options, latest->input.copy, visit, latest };
}

/* These traces have been read once already, so that cannot fail. */
unsigned latest_flush(struct latest *latest)
{
	struct trace_input input = latest->input;
	unsigned left_out = latest->left_out;

	input.copy = NULL;
	for (unsigned i = 0; i < latest->held->len; i++) {
		struct last_trace *last = latest->held->pdata[i];
		g_autoptr(GByteArray) snapshot = g_steal_pointer(&last->snapshot);

		if (snapshot)
			trace_input_bytes(&input, snapshot, "a snapshot", NULL);
	}
	g_ptr_array_set_size(latest->held, 0);
	latest->left_out = 0;
	return left_out;
}
