#include "tool/render/text/usage.h"

#include "tool/render/shared/describe_usage.h"
#include "tool/render/text/stack.h"

enum { PATH_WIDTH = 116, BRIEF_PATHS = 3, BRIEF_ROOTS = 5, BRIEF_SHRUNK = 3 };

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void print_rest(struct page *page, unsigned count, const char *noun, const char *amount)
{
	if (count)
		page_line(page, STYLE_DIM, "  ... and %s in %s (--detail all)", amount, COUNT(count, noun));
}

/* Takes `path`. */
static void print_path(struct page *page, GPtrArray *path)
{
	g_autoptr(GPtrArray) steps = path;
	int column = 2 + page_width(steps->pdata[0]);

	page_print(page, STYLE_WARNING, "  %s", (char *)steps->pdata[0]);
	for (unsigned i = 1; i < steps->len; i++) {
		int width = page_width(" → ") + page_width(steps->pdata[i]);

		if (column + width > PATH_WIDTH) {
			page_end_line(page);
			page_print(page, STYLE_PLAIN, "   ");
			column = 3;
		}
		page_print(page, STYLE_PLAIN, " → %s", (char *)steps->pdata[i]);
		column += width;
	}
	page_end_line(page);
}

static void print_site(struct page *page, const struct retention *retention, unsigned index, bool brief)
{
	const struct retention_site *site = retention->sites->pdata[index];
	g_autofree char *origin = describe_origin(site->stack);
	unsigned shown = brief ? MIN(site->paths->len, BRIEF_PATHS) : site->paths->len;
	uint64_t rest = site->amount.bytes;

	page_gap(page);
	page_line(page, STYLE_BOLD, "#%u %s in %s (%.1f%%) from %s", index + 1, SIZE(site->amount.bytes),
		  COUNT(site->amount.blocks, "block"), percent(site->amount.bytes, retention->total.bytes), origin);
	for (unsigned i = 0; i < shown; i++) {
		g_autofree char *member = describe_member(site->paths->pdata[i]);

		print_path(page, describe_path(retention, site->paths->pdata[i]));
		if (member)
			page_line(page, STYLE_BOLD, "    %s", member);
		rest -= ((struct retention_path *)site->paths->pdata[i])->estimate.bytes;
	}
	print_rest(page, site->paths->len - shown, "other path", SIZE(rest));
	if (site->stack_count > 1)
		page_line(page, STYLE_DIM, "  allocated from %s, most of it by", COUNT(site->stack_count, "stack"));
	else
		page_line(page, STYLE_DIM, "  allocated by");
	text_stack_print(page, site->stack, brief);
}

static void print_roots(struct page *page, const struct retention *retention, bool brief)
{
	unsigned shown = brief ? MIN(retention->named_roots->len, BRIEF_ROOTS) : retention->named_roots->len;
	uint64_t rest = retention->total.bytes;

	for (unsigned i = 0; i < shown; i++) {
		const struct named_root *named_root = retention->named_roots->pdata[i];
		g_autofree char *name = describe_root(retention, named_root);

		page_line(page, STYLE_PLAIN, "%12s %5.1f%%  %s", SIZE(named_root->retained.bytes),
			  percent(named_root->retained.bytes, retention->total.bytes), name);
		rest -= named_root->retained.bytes;
	}
	print_rest(page, retention->named_roots->len - shown, "other root", SIZE(rest));
}

static void print_blocks(struct page *page, const struct retention *retention, struct usage_style style)
{
	uint64_t rest = retention->total.bytes;
	unsigned count = retention->sites->len, shown = 0;

	if (!count) {
		page_line(page, STYLE_BOLD, "%s",
			  retention->mappings->len ? "no block is kept alive" : "nothing is kept alive");
		return;
	}
	page_line(page, STYLE_BOLD, "%s in %s kept alive by", SIZE(rest), COUNT(retention->total.blocks, "block"));
	print_roots(page, retention, style.brief);
	for (; shown < MIN(count, style.limit); shown++) {
		print_site(page, retention, shown, style.brief);
		rest -= ((struct retention_site *)retention->sites->pdata[shown])->amount.bytes;
	}
	page_gap(page);
	print_rest(page, count - shown, "other site", SIZE(rest));
}

void text_usage_print_retention(struct page *page, const struct retention *retention, struct usage_style style)
{
	unsigned count = retention->mappings->len, shown = MIN(count, style.limit);
	uint64_t rest = 0;

	print_blocks(page, retention, style);
	for (unsigned i = 0; i < count; i++) {
		const struct retention_mapping *mapping = retention->mappings->pdata[i];

		if (i >= shown) {
			rest += mapping->amount.bytes;
			continue;
		}
		g_autofree char *origin = describe_origin(mapping->stack);

		page_gap(page);
		page_line(page, STYLE_BOLD, "%s in %s from %s", SIZE(mapping->amount.bytes),
			  COUNT(mapping->amount.blocks, "mapping"), origin);
		print_path(page, describe_mapping_path(retention, mapping));
		page_line(page, STYLE_DIM, "  mapped by");
		text_stack_print(page, mapping->stack, style.brief);
	}
	page_gap(page);
	print_rest(page, count - shown, "other mapping site", SIZE(rest));
}

static void print_figures(struct page *page, const struct change *change, const struct measure_spec *measure,
			  enum style style)
{
	bool in_bytes = measure->in_bytes;
	uint64_t before = (uint64_t)change->before, after = (uint64_t)change->after;
	int64_t blocks = change_blocks(change);

	page_print(page, style, "%s", DIFFERENCE(change_amount(change), in_bytes));
	if (in_bytes)
		page_print(page, style, " in %s %s%s", DIFFERENCE(blocks, false), measure->noun,
			   blocks == 1 || blocks == -1 ? "" : "s");
	page_print(page, STYLE_PLAIN, " (%s → %s)", in_bytes ? SIZE(before) : NUMBER(before),
		   in_bytes ? SIZE(after) : NUMBER(after));
}

/* Prints changes from one end of the list until their sign changes. */
static void print_changes(struct page *page, const GPtrArray *changes, bool grown, const struct measure_spec *measure,
			  struct usage_style style)
{
	unsigned count = 0;
	uint64_t rest = 0;

	for (; count < changes->len; count++) {
		const struct change *change = changes->pdata[grown ? count : changes->len - 1 - count];

		if ((change_amount(change) >= 0) != grown)
			break;
		if (count >= style.limit) {
			rest += (uint64_t)change_amount(change);
			continue;
		}
		g_autofree char *origin = describe_origin(change->stack);

		page_gap(page);
		print_figures(page, change, measure, grown ? STYLE_BAD : STYLE_GOOD);
		page_line(page, STYLE_BOLD, " from %s", origin);
		text_stack_print(page, change->stack, style.brief);
	}
	page_gap(page);
	print_rest(page, count - MIN(count, style.limit), "other context",
		   DIFFERENCE((int64_t)rest, measure->in_bytes));
}

void text_usage_print_growth(struct page *page, const struct growth *growth, enum measure measure,
			     struct usage_style style)
{
	const struct measure_spec *spec = &measure_table[measure];

	page_print(page, STYLE_BOLD, "%s: ", spec->name);
	print_figures(page, &growth->total, spec, STYLE_BOLD);
	page_line(page, STYLE_PLAIN, "; %s changed", COUNT(growth->changes->len, "context"));
	print_changes(page, growth->changes, true, spec, style);
	style.limit = style.brief ? MIN(style.limit, BRIEF_SHRUNK) : style.limit;
	print_changes(page, growth->changes, false, spec, style);
}

void text_usage_print_largest(struct page *page, const struct model *model, struct usage_style style)
{
	g_autoptr(GPtrArray) usages = usage_by_stack(model, MEASURE_LIVE);
	uint64_t rest = 0;

	for (unsigned i = 0; i < usages->len; i++) {
		const struct usage *usage = usages->pdata[i];

		if (i >= style.limit) {
			rest += (uint64_t)usage->amount;
			continue;
		}
		g_autofree char *origin = describe_origin(usage->stack);

		page_gap(page);
		page_print(page, STYLE_WARNING, "in use: %s",
			   AMOUNT(((struct trace_amount){ (uint64_t)usage->blocks, (uint64_t)usage->amount })));
		page_line(page, STYLE_BOLD, " from %s", origin);
		text_stack_print(page, usage->stack, style.brief);
	}
	page_gap(page);
	print_rest(page, usages->len - MIN(usages->len, style.limit), "other context", SIZE(rest));
}
