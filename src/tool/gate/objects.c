/* Turns the model's object groups into the findings that a report lists, and decides whether they fail the gate. */
#include "tool/gate/steps.h"

#include "tool/base/table.h"

#include <string.h>

static int by_number(const void *first, const void *second)
{
	const struct object_finding *left = *(void *const *)first, *right = *(void *const *)second;
	int order = table_descending(left->amount.blocks, right->amount.blocks);

	order = order ? order : table_descending(left->amount.bytes, right->amount.bytes);
	order = order ? order : strcmp(left->first->kind->name, right->first->kind->name);
	return order ? order : strcmp(left->fingerprint->functions, right->fingerprint->functions);
}

void objects_collect(struct report *report)
{
	const struct model *model = report->input.model;
	const GPtrArray *groups = model->profile->annotations->groups;
	g_autoptr(GHashTable) findings = table_new(NULL);

	for (unsigned i = 0; i < groups->len; i++) {
		const struct object_group *group = groups->pdata[i];
		const struct stack *stack = contexts_stack(model->contexts, group->context);
		struct key key = KEY(group->kind, group->fate, stack);
		struct object_finding *finding = table_find(findings, key);

		if (!finding) {
			finding = table_put(findings, key, g_new(struct object_finding, 1));
			*finding = (struct object_finding){
				group, stack, fingerprints_of_context(report->input.fingerprints, group->context)
			};
			g_ptr_array_add(report->objects, finding);
		}
		amount_add(&finding->amount, group->amount);
		process_set_merge(&finding->seen_in, &group->seen_in);
		*(group->fate == FATE_UNKNOWN ? &report->unknown_objects : &report->surviving_objects) +=
			group->amount.blocks;
	}
	g_ptr_array_sort(report->objects, by_number);
}
