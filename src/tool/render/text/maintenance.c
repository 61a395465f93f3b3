#include "tool/render/text/maintenance.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_suppression.h"
#include "tool/render/shared/source.h"
#include "tool/render/text/list.h"
#include "tool/render/text/resources.h"

/* Takes `entry`. Findings that differ only in their lines get the same one. */
static void print_once(struct page *page, GHashTable *printed, char *entry)
{
	if (!g_hash_table_contains(printed, entry))
		fputs(entry, page->out);
	g_hash_table_add(printed, entry);
}

void text_maintenance_print_entries(struct page *page, const struct report *report, const GPtrArray *causes)
{
	g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	page_gap(page);
	page_line(page, STYLE_BOLD, "# Suppressions for the above");
	for (unsigned i = 0; i < report->errors->len; i++)
		print_once(page, printed, describe_error_suppression(report, report->errors->pdata[i]));
	for (unsigned i = 0; i < report->crashes->len; i++) {
		const struct crash_finding *crash = report->crashes->pdata[i];

		if (crash->fails && crash->stack)
			print_once(page, printed, describe_crash_suppression(report, crash));
	}
	for (unsigned i = 0; i < causes->len; i++)
		print_once(page, printed, describe_leak_suppression(report, causes->pdata[i]));
	for (unsigned i = 0; i < report->resources->len; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];

		if (text_resources_lists(report, finding))
			print_once(page, printed, describe_resource_suppression(report, finding->first));
	}
}

static void print_fixed(struct page *page, const struct report *report)
{
	struct text_list list = { page, report };

	page_gap(page);
	page_line(page, STYLE_GOOD, "fixed: %s of the baseline did not occur; --update-baseline shrinks the file",
		  COUNT(report->fixed->len, "leak"));
	for (unsigned i = 0; i < report->fixed->len; i++) {
		const struct baseline_entry *entry = report->fixed->pdata[i];

		if (text_list_add(&list))
			page_line(page, STYLE_PLAIN, "  %s %s%s", entry->fingerprint->digits,
				  entry->fingerprint->functions,
				  entry->amount.blocks == BASELINE_ANY ? " (blocks=any: remove it by hand)" : "");
	}
	text_list_end(&list);
}

static struct words describe_use(const struct suppression_use *use)
{
	struct words words;

	if (use->errors)
		return wording_count(use->errors, use->entry->targets & SUPPRESS_CLOSE ? "error" : "heap error");
	g_snprintf(words.text, sizeof words.text, "%s%s%s",
		   use->amount.blocks || !use->resources ? AMOUNT(use->amount) : "",
		   use->amount.blocks && use->resources ? " and " : "",
		   use->resources ? COUNT(use->resources, "resource") : "");
	return words;
}

static void print_used_suppressions(struct page *page, const struct report *report)
{
	struct text_list list = { page, report };

	page_gap(page);
	page_line(page, STYLE_BOLD, "suppressions used");
	for (unsigned i = 0; i < report->used_suppressions->len; i++) {
		const struct suppression_use *use = report->used_suppressions->pdata[i];

		if (text_list_add(&list))
			page_line(page, STYLE_PLAIN, "  %s:%u: %s: %s", source_short_path(use->entry->file),
				  use->entry->line, use->entry->name, describe_use(use).text);
	}
	text_list_end(&list);
}

static void print_unused_suppressions(struct page *page, const struct report *report)
{
	const GPtrArray *entries = report->input.suppressions;
	unsigned count = 0;

	for (unsigned i = 0; i < entries->len; i++) {
		const struct suppression *entry = entries->pdata[i];

		if (entry->used)
			continue;
		if (!count++) {
			page_gap(page);
			page_line(page, STYLE_BOLD, "unused suppressions");
		}
		page_line(page, STYLE_PLAIN, "  %s:%u: %s", source_short_path(entry->file), entry->line, entry->name);
	}
}

void text_maintenance_print(struct page *page, const struct report *report)
{
	const struct options *options = report->options;

	if (report->fixed->len)
		print_fixed(page, report);
	if (report->used_suppressions->len && (options->detail == DETAIL_ALL || options->unused_suppressions))
		print_used_suppressions(page, report);
	if (options->unused_suppressions)
		print_unused_suppressions(page, report);
}
