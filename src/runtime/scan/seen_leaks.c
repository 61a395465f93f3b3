#include "runtime/scan/seen_leaks.h"

struct seen_leak {
	uintptr_t address;
	context_id site;
	bool is_forgiven;
};

static struct vector leaks; /* of struct seen_leak */
static size_t first_of_last;
static bool is_in_series;

void seen_leaks_begin(void)
{
	first_of_last = leaks.count;
	is_in_series = true;
}

void seen_leaks_add(const struct block *block)
{
	struct seen_leak *leak = VECTOR_PUSH(&leaks, struct seen_leak);

	if (leak)
		*leak = (struct seen_leak){ block->address, block->site };
}

size_t seen_leaks_end(void)
{
	is_in_series = false;
	return leaks.count - first_of_last;
}

void seen_leaks_forgive_last(void)
{
	for (size_t i = first_of_last; i < leaks.count; i++)
		((struct seen_leak *)leaks.items)[i].is_forgiven = true;
}

void seen_leaks_mark(struct marker *marker)
{
	VECTOR_EACH (struct seen_leak, leak, &leaks) {
		struct block block;

		/* A block whose pointer was only disguised may have been freed since. */
		if ((is_in_series || leak->is_forgiven) && block_index_find(&marker->index, leak->address, &block) &&
		    block.site == leak->site)
			marker_keep(marker, (struct trace_root){ .kind = ROOT_UNTRACKED }, leak->address);
	}
}

void seen_leaks_each(void (*visit)(uintptr_t address, void *data), void *data)
{
	VECTOR_EACH (struct seen_leak, leak, &leaks)
		if (!leak->is_forgiven)
			visit(leak->address, data);
}
