#include "tool/render/html/processes.h"

#include "tool/base/table.h"

struct html_processes {
	GHashTable *positions;
	GHashTable *occurrences; /* by stack and kind: an array of processes */
};

struct html_processes *html_processes_new(const struct model *model)
{
	const GArray *occurrences = model->profile->breakdown->occurrences;
	struct html_processes *processes = g_new(struct html_processes, 1);

	processes->positions = g_hash_table_new(NULL, NULL);
	processes->occurrences = table_new((GDestroyNotify)g_ptr_array_unref);
	for (unsigned i = 0; i < model->processes->len; i++)
		g_hash_table_insert(processes->positions, model->processes->pdata[i], GUINT_TO_POINTER(i));
	for (unsigned i = 0; i < occurrences->len; i++) {
		const struct occurrence *occurrence = &g_array_index(occurrences, struct occurrence, i);

		html_processes_note(processes, contexts_stack(model->contexts, occurrence->context), occurrence->what,
				    occurrence->process);
	}
	return processes;
}

void html_processes_free(struct html_processes *processes)
{
	g_hash_table_unref(processes->positions);
	g_hash_table_unref(processes->occurrences);
	g_free(processes);
}

json_t *html_processes_position(const struct html_processes *processes, const struct process *process)
{
	return json_integer(GPOINTER_TO_UINT(g_hash_table_lookup(processes->positions, process)));
}

/* Processes are merged one after another, so a repeat can only be of the last. */
void html_processes_note(struct html_processes *processes, const void *stack, unsigned what,
			 const struct process *process)
{
	GPtrArray *list = table_find(processes->occurrences, KEY(stack, what));

	list = list ? list : table_put(processes->occurrences, KEY(stack, what), g_ptr_array_new());
	if (!list->len || list->pdata[list->len - 1] != process)
		g_ptr_array_add(list, (void *)process);
}

json_t *html_processes_of(const struct html_processes *processes, const struct process_set *seen_in, const void *stack,
			  unsigned what)
{
	const GPtrArray *all = seen_in->more ? table_find(processes->occurrences, KEY(stack, what)) : NULL;
	json_t *positions = json_array();

	for (unsigned i = 0; i < (all ? all->len : seen_in->count); i++)
		json_array_append_new(positions,
				      html_processes_position(processes, all ? all->pdata[i] : seen_in->processes[i]));
	return positions;
}
