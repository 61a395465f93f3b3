#include "tool/model/tests.h"

#include "tool/symbols/symbols.h"
#include "tool/trace/trace.h"

const char **tests_of_nodes(struct symbols *symbols, const struct trace *trace)
{
	const char **names = trace->tests->len ? g_new0(const char *, trace->nodes->len) : NULL;
	const char *name = NULL;

	for (unsigned i = 0; names && i < trace->tests->len; i++) {
		const struct trace_named_test *row = &g_array_index(trace->tests, struct trace_named_test, i);
		int index = trace_index(trace->nodes, row->test.root);

		if (*row->name)
			name = symbols_intern(symbols, row->name);
		if (index != TRACE_ABSENT)
			names[index] = name;
	}
	/* Parents come before their children. */
	for (unsigned i = 0; names && i < trace->nodes->len; i++) {
		int parent = trace_index(trace->nodes, g_array_index(trace->nodes, struct trace_node, i).parent);

		if (parent != TRACE_ABSENT && !names[i])
			names[i] = names[parent];
	}
	return names;
}

const char *tests_of_node(const char *const *names, const struct trace *trace, uint32_t node)
{
	int index = names ? trace_index(trace->nodes, node) : TRACE_ABSENT;

	return index == TRACE_ABSENT ? NULL : names[index];
}

void tests_add(GArray **shares, const char *name, const struct process *process, struct trace_amount amount)
{
	struct test_share share = { name, name ? NULL : process, amount };

	if (!name && !process->runners)
		return;
	if (!*shares)
		*shares = g_array_new(false, false, sizeof share);
	g_array_append_val(*shares, share);
}

void tests_add_all(GArray **shares, const GArray *more)
{
	for (unsigned i = 0; more && i < more->len; i++) {
		const struct test_share *share = &g_array_index(more, struct test_share, i);

		tests_add(shares, share->name, share->process, share->amount);
	}
}
