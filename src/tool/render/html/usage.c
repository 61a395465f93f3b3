#include "tool/render/html/usage.h"

#include "tool/base/table.h"
#include "tool/render/html/processes.h"
#include "tool/render/shared/describe_usage.h"

enum { PEAK_LIMIT = 100, PEAK_STACKS = 5, SITE_LIMIT = 100, ROOT_LIMIT = 100, PATH_LIMIT = 5 };

/* A line is given as a reason to fail if it has one part in so many of the peak. */
enum { BLAMED_FRACTION = 10 };

/* The bytes that one stack, or all stacks through one source line, had at a process's peak. */
struct share {
	int64_t bytes;
	const struct stack *stack;
	const struct context *context;
	const struct process *process;
	GPtrArray *stacks; /* of a line: the shares of its stacks, largest first */
};

static void free_line(void *line)
{
	g_ptr_array_unref(((struct share *)line)->stacks);
	g_free(line);
}

static int by_bytes(const void *first, const void *second)
{
	return table_descending_signed((*(struct share *const *)first)->bytes, (*(struct share *const *)second)->bytes);
}

/* The caller owns the shares. */
static GPtrArray *stacks_at_peak(const struct model *model, const struct process_profile *profile)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	GPtrArray *shares = g_ptr_array_new();

	for (unsigned i = 0; i < profile->sites->len; i++) {
		const struct process_site *site = &g_array_index(profile->sites, struct process_site, i);

		if (!site->peak)
			continue;
		struct share wanted = { 0, contexts_stack(model->contexts, site->context), site->context,
					profile->process };
		struct share *share = g_hash_table_lookup(by_stack, wanted.stack);

		if (!share) {
			g_ptr_array_add(shares, share = g_memdup2(&wanted, sizeof wanted));
			g_hash_table_insert(by_stack, (void *)share->stack, share);
		}
		figure_add(&share->bytes, site->peak);
	}
	g_ptr_array_sort(shares, by_bytes);
	return shares;
}

static void add_lines_at_peak(const struct model *model, const struct process_profile *profile, GPtrArray *lines)
{
	g_autoptr(GPtrArray) shares = stacks_at_peak(model, profile);
	g_autoptr(GHashTable) by_origin = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < shares->len; i++) {
		struct share *share = shares->pdata[i];

		if (share->bytes <= 0) {
			g_free(share);
			continue;
		}
		g_autofree char *origin = describe_origin(share->stack);
		struct share *line = g_hash_table_lookup(by_origin, origin);

		if (line) {
			figure_add(&line->bytes, share->bytes);
		} else {
			g_ptr_array_add(lines, line = g_memdup2(share, sizeof *share));
			line->stacks = g_ptr_array_new_with_free_func(g_free);
			g_hash_table_insert(by_origin, g_steal_pointer(&origin), line);
		}
		g_ptr_array_add(line->stacks, share);
	}
}

static struct words percentage(uint64_t part, uint64_t whole)
{
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%.1f%%", 100 * (double)part / (double)MAX(whole, 1));
	return words;
}

static void add_peak_line(struct html_writer *writer, const struct share *line, bool is_largest)
{
	const struct report *report = writer->report;
	uint64_t bytes = (uint64_t)line->bytes, peak = line->process->summary.peak.bytes;
	bool is_to_blame = is_largest || bytes >= peak / BLAMED_FRACTION;
	g_autofree char *figure = g_strdup_printf("%s%s, %s of the peak", line->process->record.sample ? "about " : "",
						  SIZE(bytes), percentage(bytes, peak).text);
	struct card card = card_new(
		writer, (struct card_heading){
				"peak", fingerprints_of_context(report->input.fingerprints, line->context)->digits,
				"peak", is_to_blame ? TONE_BAD : TONE_PLAIN, NULL, line->stack, figure });

	SET(card.value, "processes", json_pack("[o]", html_processes_position(writer->processes, line->process)));
	if (report->gated > 1)
		card_set_remark(card, "in %s (pid %d)", process_name(line->process), line->process->pid);
	card_say(card, TONE_PLAIN, "live when %s (pid %d) peaked at %s, over the budget of %s",
		 process_name(line->process), line->process->pid, SIZE(peak), SIZE(report->options->max_peak));
	for (unsigned i = 0; i < MIN(line->stacks->len, PEAK_STACKS); i++) {
		const struct share *share = line->stacks->pdata[i];

		if (i)
			card_add_closed_stack(card, share->stack, "%s by another stack", SIZE((uint64_t)share->bytes));
		else
			card_add_stack(card, share->stack, "%s allocated at", SIZE((uint64_t)share->bytes));
		bytes -= (uint64_t)share->bytes;
	}
	if (line->stacks->len > PEAK_STACKS)
		card_say(card, TONE_PLAIN, "and %s by %s", SIZE(bytes),
			 COUNT(line->stacks->len - PEAK_STACKS, "other stack"));
}

void html_usage_add_peak(struct html_writer *writer)
{
	const struct report *report = writer->report;
	const GPtrArray *profiles = report->input.model->profile->breakdown->profiles;
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);

	for (unsigned i = 0; report->peak_fails && i < profiles->len; i++) {
		const struct process_profile *profile = profiles->pdata[i];

		if (profile->process->summary.peak.bytes > report->options->max_peak)
			add_lines_at_peak(report->input.model, profile, lines);
	}
	g_ptr_array_sort(lines, by_bytes);
	for (unsigned i = 0, shown = card_start_list(writer, "peak", lines->len, PEAK_LIMIT); i < shown; i++)
		add_peak_line(writer, lines->pdata[i], i == 0);
}

static struct card new_holder_card(struct html_writer *writer, const char *list, const char *badge,
				   const struct stack *stack, const char *figure)
{
	g_autofree char *origin = describe_origin(stack);
	g_autofree char *key = g_strdup_printf("%08x", g_str_hash(origin));

	return card_new(writer, (struct card_heading){ list, key, badge, TONE_PLAIN, NULL, stack, figure });
}

static void add_site(struct html_writer *writer, const struct retention *retention, const struct retention_site *site)
{
	g_autofree char *figure =
		g_strdup_printf("%s in %s", SIZE(site->amount.bytes), COUNT(site->amount.blocks, "block"));
	struct card card = new_holder_card(writer, "held", percentage(site->amount.bytes, retention->total.bytes).text,
					   site->stack, figure);

	for (unsigned i = 0; i < MIN(site->paths->len, PATH_LIMIT); i++) {
		g_autofree char *member = describe_member(site->paths->pdata[i]);

		card_add_path(card, describe_path(retention, site->paths->pdata[i]));
		if (member)
			card_say(card, TONE_PLAIN, "%s", member);
	}
	if (site->paths->len > PATH_LIMIT)
		card_say(card, TONE_PLAIN, "and %s", COUNT(site->paths->len - PATH_LIMIT, "smaller path"));
	card_add_stack(card, site->stack, site->stack_count > 1 ? "most of it allocated at" : "allocated at");
}

static void add_mapping(struct html_writer *writer, const struct retention *retention,
			const struct retention_mapping *mapping)
{
	g_autofree char *figure =
		g_strdup_printf("%s in %s", SIZE(mapping->amount.bytes), COUNT(mapping->amount.blocks, "mapping"));
	struct card card = new_holder_card(writer, "mappings", "mapping", mapping->stack, figure);

	card_add_path(card, describe_mapping_path(retention, mapping));
	card_add_stack(card, mapping->stack, "mapped at");
}

json_t *html_usage_add_retention(struct html_writer *writer)
{
	struct retention *retention = retention_new(writer->report->input.model);
	const GPtrArray *sites = retention->sites, *mappings = retention->mappings, *all_roots = retention->named_roots;
	json_t *roots = json_array();

	for (unsigned i = 0, shown = card_start_list(writer, "held", sites->len, SITE_LIMIT); i < shown; i++)
		add_site(writer, retention, sites->pdata[i]);
	for (unsigned i = 0, shown = card_start_list(writer, "mappings", mappings->len, SITE_LIMIT); i < shown; i++)
		add_mapping(writer, retention, mappings->pdata[i]);
	for (unsigned i = 0; i < MIN(all_roots->len, ROOT_LIMIT); i++) {
		const struct named_root *root = all_roots->pdata[i];

		json_array_append_new(roots, json_pack("{s:o, s:o}", "name",
						       json_values_take_text(describe_root(retention, root)), "bytes",
						       json_values_count(root->retained.bytes)));
	}
	json_t *value = json_pack("{s:o, s:o, s:o}", "bytes", json_values_count(retention->total.bytes), "roots", roots,
				  "root_count", json_values_count(all_roots->len));

	retention_free(retention);
	return value;
}
