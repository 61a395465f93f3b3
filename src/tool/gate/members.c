/*
 * A structure that is known to leak takes its members with it, and freeing it frees them too. So a member that it has
 * gained is no new leak. More structures are, and so is a list that has become longer.
 */
#include "tool/gate/steps.h"

/* Its holders have at most one such block each, and it is no further link of a list. */
static bool is_member(const struct retention_node *node)
{
	if (node->kind != LEAK_INDIRECT || !node->parent || node->amount.blocks > node->parent->amount.blocks)
		return false;
	for (const struct retention_node *holder = node->parent; holder; holder = holder->parent)
		if (holder->context == node->context)
			return false;
	return true;
}

void members_count(struct baseline_entry *site, const struct retention_node *node)
{
	if (is_member(node))
		amount_add(&site->members, node->amount);
}

static struct baseline_entry *site_of(const struct report *report, const struct retention_node *node)
{
	if (node->suppression || node->kind > LEAK_INDIRECT || !(report->options->fail_on & 1U << node->kind))
		return NULL;
	return baseline_find(report->sites,
			     fingerprints_of_finding(report->input.fingerprints, node->context, node->injection),
			     CLASS_LOST);
}

void members_excuse(struct report *report)
{
	const GPtrArray *nodes = report->input.model->profile->retention_nodes;
	g_autoptr(GHashTable) known_nodes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) refused_sites = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) candidates = g_ptr_array_new();

	for (unsigned i = 0; i < nodes->len; i++) {
		const struct retention_node *node = nodes->pdata[i];
		struct baseline_entry *site = site_of(report, node);

		if (!site)
			continue;
		bool is_known = node->parent ? g_hash_table_contains(known_nodes, node->parent) : site->match != NULL;

		if (is_known &&
		    (!site->match || !baseline_excess(site).blocks || baseline_has_only_gained_members(site))) {
			g_hash_table_add(known_nodes, (void *)node);
			g_ptr_array_add(candidates, site);
		} else {
			g_hash_table_add(refused_sites, site);
		}
	}
	for (unsigned i = 0; i < candidates->len; i++)
		((struct baseline_entry *)candidates->pdata[i])->is_excused =
			!g_hash_table_contains(refused_sites, candidates->pdata[i]);
}
