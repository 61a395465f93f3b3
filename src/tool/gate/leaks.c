/* Turns the model's retention nodes into the leaks that a report lists. */
#include "tool/gate/steps.h"

#include "tool/base/table.h"
#include "tool/model/roles.h"

#include <string.h>

struct collector {
	struct report *report;
	GHashTable *leaks;   /* by kind, status and stack */
	GHashTable *parts;   /* by holder and leak */
	GHashTable *holders; /* the definite leak that each retention node belongs to */
	GHashTable *sampled; /* the kinds and direct callers that sampled stacks account for */
};

/* No program can free stream buffers, locales or the pool for exceptions. It can close a FILE, though. */
static bool is_library_owned(const struct report *report, const struct retention_node *node)
{
	const struct context *caller = node->context->caller;
	const struct retention_node *top = node;

	if (node->kind != LEAK_REACHABLE || !caller || !roles_is_language_runtime(caller->location->module))
		return false;
	while (top->parent)
		top = top->parent;
	if (!top->root || (top->root->kind != ROOT_LOADER && !roles_is_language_runtime(top->root->module)))
		return false;
	const struct frames *frames = contexts_frames(report->input.model->contexts, caller);
	const char *name = frames->count ? frames->frame[frames->count - 1].name : NULL;

	return !name || !(strstr(name, "fopen") || strstr(name, "fdopen") || strstr(name, "popen"));
}

static bool is_among(const struct retention_node *node, unsigned findings)
{
	return !node->suppression && (node->amount.blocks || !node->pointer.inherited) && findings & 1U << node->kind;
}

static void list_fixed(struct report *report)
{
	const GPtrArray *entries = report->input.baseline->entries;

	for (unsigned i = 0; i < entries->len; i++) {
		struct baseline_entry *entry = entries->pdata[i];

		if (!entry->match && baseline_is_covered(entry, report_coverage(report)))
			g_ptr_array_add(report->fixed, entry);
	}
}

static void enter_site(struct report *report, const struct retention_node *node)
{
	struct baseline_entry *site = baseline_enter(
		report->sites, fingerprints_of_finding(report->input.fingerprints, node->context, node->injection),
		baseline_class_of(node->kind));

	amount_add(&site->amount, node->amount);
	members_count(site, node);
}

void leaks_compare_with_baseline(struct report *report)
{
	const struct report_input *input = &report->input;
	const GPtrArray *retention_nodes = input->model->profile->retention_nodes;
	unsigned library_owned =
		input->wants_library_owned ? FINDING_ALL : report->options->fail_on | options_shown(report->options);

	if (input->baseline || input->wants_sites)
		report->sites = baseline_new();
	for (unsigned i = 0; i < retention_nodes->len; i++) {
		const struct retention_node *node = retention_nodes->pdata[i];

		if (is_among(node, library_owned) && is_library_owned(report, node))
			amount_add(&report->library_owned, node->amount);
		else if (report->sites && is_among(node, report->options->fail_on))
			enter_site(report, node);
	}
	if (report->sites) {
		resources_enter_sites(report);
		faults_enter_sites(report);
	}
	if (!input->baseline || !report->sites)
		return;
	baseline_compare(input->baseline, report->sites);
	members_excuse(report);
	for (unsigned i = 0; i < report->sites->entries->len; i++) {
		const struct baseline_entry *site = report->sites->entries->pdata[i];

		if (site->class < CLASS_FAULT)
			amount_add(&report->known, amount_less(site->amount, baseline_excess(site)));
	}
	if (report->checked && !report->unchecked_process && !report->faulted_process)
		list_fixed(report);
}

/*
 * The number of frames left in a stack that was shortened because the context tree was full, or 0 if it was not. A
 * stack that was cut only for its depth keeps more frames.
 */
static unsigned shortened_length(const struct report *report, const struct context *site)
{
	unsigned length = 0;

	for (site = site->caller; site && site->caller && length <= report->options->depth; site = site->caller)
		length++;
	return site && site->location->kind == FRAME_OMITTED && length <= report->options->depth ? length : 0;
}

static gboolean names_a_sequence(const void *entry, G_GNUC_UNUSED const void *unused)
{
	const GArray *steps = ((const struct suppression *)entry)->steps;

	return steps->len && g_array_index(steps, struct step, steps->len - 1).type != STEP_ANYTHING;
}

/* A stack without its repeats still has every function, and that is all that LeakSanitizer's entries ask for. */
void leaks_count_uncertain(struct report *report)
{
	const struct report_input *input = &report->input;
	const GPtrArray *retention_nodes = input->model->profile->retention_nodes;
	bool needs_order = input->baseline || g_ptr_array_find_with_equal_func((GPtrArray *)input->suppressions, NULL,
									       names_a_sequence, NULL);

	for (unsigned i = 0; report->summary.shortened_stacks && i < retention_nodes->len; i++) {
		const struct retention_node *node = retention_nodes->pdata[i];
		bool suppresses = node->seen_in.count && model_suppresses(input->model, node->seen_in.processes[0]);

		/* Blocks that a suppressed block retains are suppressed with it. */
		for (const struct retention_node *holder = node; holder && is_among(node, report->options->fail_on);
		     holder = holder->parent) {
			unsigned length = shortened_length(report, holder->context);

			if ((length && needs_order) || (length == 1 && suppresses)) {
				amount_add(&report->uncertain, node->amount);
				break;
			}
		}
	}
}

enum leak_status leaks_status_of(const struct report *report, const struct fingerprint *fingerprint,
				 enum baseline_class class, const struct baseline_entry **site)
{
	if (!report->input.baseline)
		return STATUS_NEW;
	*site = baseline_find(report->sites, fingerprint, class);
	if (*site && ((*site)->match || (*site)->is_excused))
		return baseline_excess(*site).blocks ? STATUS_GROWN : STATUS_KNOWN;
	return !*site && baseline_find(report->input.baseline, fingerprint, class) ? STATUS_KNOWN : STATUS_NEW;
}

static void classify(const struct report *report, const struct retention_node *node, struct leak *leak)
{
	leak->fingerprint = fingerprints_of_finding(report->input.fingerprints, node->context, node->injection);
	leak->status = is_library_owned(report, node)
			       ? STATUS_LIBRARY_OWNED
			       : leaks_status_of(report, leak->fingerprint, baseline_class_of(leak->kind), &leak->site);
}

static struct leak *leak_of(struct collector *collector, const struct retention_node *node)
{
	struct report *report = collector->report;
	struct leak wanted = { .kind = node->kind,
			       .context = node->context,
			       .injection = node->injection,
			       .stack = contexts_stack(report->input.model->contexts, node->context) };

	classify(report, node, &wanted);

	struct key key = KEY(wanted.kind, wanted.status, wanted.stack, wanted.injection);
	struct leak *leak = table_find(collector->leaks, key);

	if (!leak) {
		leak = table_put(collector->leaks, key, g_memdup2(&wanted, sizeof wanted));
		leak->parts = g_ptr_array_new_with_free_func(g_free);
		if (leak->kind == LEAK_DEFINITE)
			leak->losses = g_hash_table_lookup(report->input.model->losses, leak->stack);
		g_ptr_array_add(report->all_leaks, leak);
	} else if (strcmp(wanted.fingerprint->digits, leak->fingerprint->digits) < 0) {
		/*
		 * DEPTH or EXCLUDE has merged sites. The choice of the one that represents them must not depend on
		 * their order.
		 */
		leak->fingerprint = wanted.fingerprint;
	}
	return leak;
}

static struct key direct_caller_key(const struct retention_node *node)
{
	return KEY(node->kind, node->context->caller ? node->context->caller->location : NULL);
}

/* An unsampled block is listed under its direct caller with exact counts, unless an estimate already includes it. */
static struct trace_amount listed_amount(const struct collector *collector, const struct retention_node *node)
{
	if (!contexts_is_unsampled(node->context))
		return collector->report->sample ? node->estimate : node->amount;
	return table_find(collector->sampled, direct_caller_key(node)) ? (struct trace_amount){ 0 } : node->amount;
}

static void add_part(struct collector *collector, struct leak *holder, const struct leak *leak,
		     struct trace_amount amount)
{
	struct leak_part *part = table_find(collector->parts, KEY(holder, leak));

	if (!part) {
		part = table_put(collector->parts, KEY(holder, leak), g_new0(struct leak_part, 1));
		part->leak = leak;
		g_ptr_array_add(holder->parts, part);
	}
	amount_add(&part->amount, amount);
	amount_add(&holder->held, amount);
}

static void add_retention_node(struct collector *collector, const struct retention_node *node, unsigned kinds)
{
	struct leak *holder =
		node->kind == LEAK_INDIRECT ? g_hash_table_lookup(collector->holders, node->parent) : NULL;
	struct trace_amount amount = listed_amount(collector, node);

	if (is_among(node, kinds) && amount.blocks) {
		struct leak *leak = leak_of(collector, node);

		amount_add(&leak->amount, amount);
		leak->estimated |= memcmp(&amount, &node->amount, sizeof amount) != 0;
		process_set_merge(&leak->seen_in, &node->seen_in);
		tests_add_all(&leak->tests, node->tests);
		if (holder)
			add_part(collector, holder, leak, amount);
		else if (node->kind == LEAK_DEFINITE)
			holder = leak;
	}
	if (holder)
		g_hash_table_insert(collector->holders, (void *)node, holder);
}

static int compare_leaks(const struct leak *left, struct trace_amount left_amount, const struct leak *right,
			 struct trace_amount right_amount)
{
	if (left_amount.bytes != right_amount.bytes)
		return table_descending(left_amount.bytes, right_amount.bytes);
	if (left_amount.blocks != right_amount.blocks)
		return table_descending(left_amount.blocks, right_amount.blocks);
	if (left->kind != right->kind)
		return (int)left->kind - (int)right->kind;
	return strcmp(left->fingerprint->functions, right->fingerprint->functions);
}

static int by_size(const void *first, const void *second)
{
	const struct leak *left = *(void *const *)first, *right = *(void *const *)second;

	return compare_leaks(left, left->amount, right, right->amount);
}

static int by_part_size(const void *first, const void *second)
{
	const struct leak_part *left = *(void *const *)first, *right = *(void *const *)second;

	return compare_leaks(left->leak, left->amount, right->leak, right->amount);
}

void leaks_collect(struct report *report)
{
	const GPtrArray *retention_nodes = report->input.model->profile->retention_nodes;
	g_autoptr(GHashTable) leaks = table_new(NULL);
	g_autoptr(GHashTable) parts = table_new(NULL);
	g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) sampled = table_new(NULL);
	struct collector collector = { report, leaks, parts, holders, sampled };
	unsigned shown = options_shown(report->options);

	for (unsigned i = 0; report->sample && i < retention_nodes->len; i++) {
		struct retention_node *node = retention_nodes->pdata[i];

		if (!node->suppression && node->estimate.blocks && !contexts_is_unsampled(node->context))
			table_put(sampled, direct_caller_key(node), node);
	}
	/* A definite leak lists what it retains, even if indirect leaks are not listed on their own. */
	for (unsigned i = 0; i < retention_nodes->len; i++)
		add_retention_node(&collector, retention_nodes->pdata[i],
				   shown & FINDING_DEFINITE ? shown | FINDING_INDIRECT : shown);
	for (unsigned i = 0; i < report->all_leaks->len; i++) {
		struct leak *leak = report->all_leaks->pdata[i];

		g_ptr_array_sort(leak->parts, by_part_size);
		if (shown & 1U << leak->kind)
			g_ptr_array_add(report->leaks, leak);
	}
	g_ptr_array_sort(report->leaks, by_size);
}
