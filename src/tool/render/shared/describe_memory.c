#include "tool/render/shared/describe_memory.h"

const char *const memory_part_phrases[MEMORY_PARTS] = {
	[PART_HEAP] = "live heap",    [PART_ALLOCATOR_FREE] = "free in the allocator",
	[PART_MAPPINGS] = "mappings", [PART_STACKS] = "thread stacks",
	[PART_FILES] = "files",       [PART_LEAKTRACE] = "leaktrace",
	[PART_OTHER] = "other",
};

static const char *const nouns[ROW_KINDS] = { "block", "mapping", "thread", "descriptor", "block" };

char *describe_holder(const struct memory_row *row)
{
	if (row->usage.stack->count || row->kind == ROW_HEAP)
		return describe_origin(row->usage.stack);
	return g_strdup(row->kind == ROW_PIN ? "code that ran while tracking was off"
					     : "before leaktrace started, or inside libc");
}

char *describe_row(const struct memory_row *row)
{
	uint64_t amount = (uint64_t)row->usage.amount;
	struct words count = wording_count((uint64_t)row->usage.blocks, nouns[row->kind]);

	switch (row->kind) {
	case ROW_HEAP:
		return g_strdup_printf("%s in %s", SIZE(amount), count.text);
	case ROW_MAPPING:
		if (!amount)
			return g_strdup_printf("%s of %s", count.text, SIZE((uint64_t)row->size));
		return g_strdup_printf("%s of %s, %s resident", count.text, SIZE((uint64_t)row->size), SIZE(amount));
	case ROW_PIN:
		return g_strdup_printf("%s free, pinned by %s in %s", SIZE(amount), SIZE((uint64_t)row->size),
				       count.text);
	default:
		return amount ? g_strdup_printf("%s with %s of stack", count.text, SIZE(amount)) : g_strdup(count.text);
	}
}

char *describe_row_change(enum row_kind kind, int64_t bytes, int64_t count)
{
	const char *plural = count == 1 || count == -1 ? "" : "s";

	if (!bytes)
		return g_strdup_printf("%s %s%s", DIFFERENCE(count, false), nouns[kind], plural);
	return g_strdup_printf("%s%s in %s %s%s", DIFFERENCE(bytes, true), kind == ROW_HEAP ? "" : " resident",
			       DIFFERENCE(count, false), nouns[kind], plural);
}

char *describe_limit(const struct trace_memory *figures)
{
	if (figures->limit_kind == LIMIT_UNKNOWN)
		return NULL;
	return g_strdup_printf(figures->limit_kind == LIMIT_OF_CGROUP ? "the cgroup's limit of %s" : "the machine's %s",
			       SIZE(figures->limit));
}

/* "45 s", "12 min", "3.5 h", "20 days" */
static struct words describe_time(double seconds)
{
	static const struct {
		double seconds;
		const char *name;
	} units[] = { { 86400 * 365, "years" }, { 86400, "days" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
	struct words words;
	size_t unit = 0;

	while (unit + 1 < G_N_ELEMENTS(units) && seconds < 2 * units[unit].seconds)
		unit++;
	double number = seconds / units[unit].seconds;

	g_snprintf(words.text, sizeof words.text, "%.*f %s", number < 10, number, units[unit].name);
	return words;
}

/* A slow leak reads better by the minute or the hour. */
struct words describe_rate(enum row_kind kind, double per_second)
{
	const char *unit = per_second >= 1 ? "s" : per_second * 60 >= 1 ? "min" : "h";
	double rate = per_second * (*unit == 's' ? 1 : *unit == 'm' ? 60 : 3600);
	struct words words;

	if (kind == ROW_THREAD || kind == ROW_DESCRIPTOR)
		g_snprintf(words.text, sizeof words.text, "+%.1f %ss/%s", rate, nouns[kind], unit);
	else
		g_snprintf(words.text, sizeof words.text, "+%s/%s", SIZE((uint64_t)CLAMP(rate, 0, 0x1p62)), unit);
	return words;
}

char *describe_grower(const struct grower *grower)
{
	g_autofree char *now = describe_row(&grower->now);

	if (grower->is_filling)
		return g_strdup_printf("%s more became resident, most likely of these %s",
				       SIZE((uint64_t)grower->bytes.growth), now);
	return g_strdup_printf("grew by %s to %s",
			       grower->now.kind >= ROW_THREAD ? NUMBER((uint64_t)grower->count.growth)
							      : SIZE((uint64_t)grower->bytes.growth),
			       now);
}

static void add_amount(GString *text, int64_t amount, const char *words)
{
	if (amount > 0)
		g_string_append_printf(text, "%s%s", text->len ? " and " : "", words);
}

char *describe_forecast(const struct forecast *forecast)
{
	int64_t counts[ROW_KINDS] = { 0 };
	g_autoptr(GString) amounts = g_string_new(NULL);

	if (forecast->readings < STEADY_LEAST_READINGS)
		return g_strdup_printf("%s cannot show steady growth; it takes %d",
				       COUNT(forecast->readings, "reading"), STEADY_LEAST_READINGS);
	for (unsigned i = 0; i < forecast->growers->len; i++) {
		const struct grower *grower = forecast->growers->pdata[i];

		figure_add(&counts[grower->now.kind], grower->count.growth);
	}
	add_amount(amounts, forecast->bytes, SIZE((uint64_t)forecast->bytes));
	for (enum row_kind kind = ROW_THREAD; kind <= ROW_DESCRIPTOR; kind++)
		add_amount(amounts, counts[kind], COUNT((uint64_t)counts[kind], nouns[kind]));
	if (!amounts->len)
		return g_strdup_printf("nothing grew steadily in %s", describe_time(forecast->seconds).text);
	return g_strdup_printf("steady growth of %s in %s", amounts->str, describe_time(forecast->seconds).text);
}

GPtrArray *describe_forecast_details(const struct forecast *forecast)
{
	const struct trace_memory *last =
		&g_array_index(forecast->figures, struct trace_memory, forecast->figures->len - 1);
	g_autofree char *limit = forecast->is_limited_by_addresses ? g_strdup_printf("its limit of %s of address space",
										     SIZE(last->address_limit))
								   : describe_limit(last);
	double rate = forecast->is_limited_by_addresses ? forecast->mapped_per_second : forecast->resident_per_second;
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (int part = 0; part < MEMORY_PARTS; part++)
		if (forecast->parts[part].grows)
			g_ptr_array_add(
				lines, g_strdup_printf("%s: %s that no one context explains", memory_part_phrases[part],
						       describe_rate(ROW_HEAP, forecast->parts[part].per_second).text));
	if (forecast->replaced_share > 0)
		g_ptr_array_add(lines, g_strdup_printf("%.0f%% of the new blocks' growth only replaces blocks from "
						       "before the attach, and is not counted",
						       100 * forecast->replaced_share));
	if (forecast->seconds_to_memory_limit >= 0)
		g_ptr_array_add(lines, g_strdup_printf("at %s, it reaches %s in %s", describe_rate(ROW_HEAP, rate).text,
						       limit, describe_time(forecast->seconds_to_memory_limit).text));
	if (forecast->seconds_to_descriptor_limit >= 0)
		g_ptr_array_add(lines, g_strdup_printf("it reaches its limit of %s in %s",
						       COUNT(last->descriptor_limit, "descriptor"),
						       describe_time(forecast->seconds_to_descriptor_limit).text));
	return lines;
}

GPtrArray *describe_memory_remarks(const struct trace_memory *figures)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	if (figures->older > memory_resident(figures) / 20)
		g_ptr_array_add(lines, g_strdup("\"other\" is heap or mappings from before the attach"));
	if (figures->swapped)
		g_ptr_array_add(lines, g_strdup_printf("%s more is swapped out", SIZE(figures->swapped)));
	return lines;
}

static char *describe_older_pins(const struct model *model)
{
	const struct trace_pin_size *pins = &model->profile->memory->pin_size;
	const char *global = memory_pin_global(model);
	GString *text = g_string_new("the heap is fragmented: most free memory is pinned by blocks from before the "
				     "attach, which have no stacks");

	if (pins->blocks)
		g_string_append_printf(text, "; %s of it by %s of about %s", SIZE(pins->pinned),
				       COUNT(pins->blocks, "block"), COUNT(pins->size, "byte"));
	if (global)
		g_string_append_printf(text, ", and the global %s points to one of those", global);
	return g_string_free(text, false);
}

char *describe_missing_pins(const struct model *model, const GPtrArray *pins)
{
	const struct memory *memory = model->profile->memory;
	uint64_t pinned = 0;

	for (unsigned i = 0; i < pins->len; i++)
		pinned += (uint64_t)((struct memory_row *)pins->pdata[i])->usage.amount;
	if (!memory_has_much_free(&memory->figures) || pinned >= memory->figures.parts[PART_ALLOCATOR_FREE] / 2)
		return NULL;
	if (!memory->has_pins)
		return g_strdup("`leaktrace check` names the blocks that pin the free memory");
	if (memory->figures.is_attached)
		return describe_older_pins(model);
	return g_strdup("most free memory is pinned by no one context, or the allocator has yet to return it");
}
