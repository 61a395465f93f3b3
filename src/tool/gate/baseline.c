#include "tool/gate/baseline.h"

#include "tool/base/table.h"
#include "tool/model/process.h"

#include <string.h>

/* Leaked paths and host names differ in length from one machine to the next. */
enum { BYTES_FACTOR = 2, BYTES_SLACK = 256 };

/* Keeps the comparison linear when thousands of equal leaks have all moved. */
enum { LOOSE_CANDIDATES = 64 };

const char *baseline_class_name(enum baseline_class class)
{
	static const char *const names[CLASS_RESOURCE] = { "lost", "possible", "reachable", "fault" };

	return class < CLASS_RESOURCE ? names[class] : resource_kind_names[class - CLASS_RESOURCE];
}

static void free_entry(void *data)
{
	struct baseline_entry *entry = data;

	g_free(entry->comments_before);
	g_free(entry->comment_after);
	g_free(entry);
}

struct baseline *baseline_new(void)
{
	struct baseline *baseline = g_new0(struct baseline, 1);

	baseline->entries = g_ptr_array_new_with_free_func(free_entry);
	baseline->index = table_new(NULL);
	return baseline;
}

void baseline_free(struct baseline *baseline)
{
	g_ptr_array_unref(baseline->entries);
	g_hash_table_unref(baseline->index);
	g_free(baseline->closing_comments);
	g_free(baseline);
}

enum baseline_class baseline_class_of(enum leak_kind kind)
{
	if (kind == LEAK_REACHABLE)
		return CLASS_REACHABLE;
	return kind == LEAK_POSSIBLE ? CLASS_POSSIBLE : CLASS_LOST;
}

bool baseline_is_covered(const struct baseline_entry *entry, struct baseline_coverage coverage)
{
	static const unsigned findings[] = { FINDING_DEFINITE | FINDING_INDIRECT, FINDING_POSSIBLE, FINDING_REACHABLE,
					     FINDING_ERRORS };
	unsigned fail_on = entry->fingerprint->is_injected ? coverage.after_failure : coverage.ordinary;
	enum baseline_class class = entry->class;

	return fail_on & (class < CLASS_RESOURCE ? findings[class] : FINDING_OF_RESOURCE(class - CLASS_RESOURCE));
}

struct baseline_entry *baseline_find(const struct baseline *baseline, const struct fingerprint *fingerprint,
				     enum baseline_class class)
{
	return table_find(baseline->index, KEY(fingerprint, class));
}

struct baseline_entry *baseline_enter(struct baseline *baseline, const struct fingerprint *fingerprint,
				      enum baseline_class class)
{
	struct baseline_entry *entry = baseline_find(baseline, fingerprint, class);

	if (!entry) {
		entry = table_put(baseline->index, KEY(fingerprint, class), g_new0(struct baseline_entry, 1));
		entry->fingerprint = fingerprint;
		entry->class = class;
		g_ptr_array_add(baseline->entries, entry);
	}
	return entry;
}

static size_t name_length(const char *functions)
{
	const char *end = strstr(functions, FINGERPRINT_SEPARATOR);

	return end ? (size_t)(end - functions) : strlen(functions);
}

static const char *next_name(const char *functions)
{
	functions += name_length(functions);
	return *functions ? functions + strlen(FINGERPRINT_SEPARATOR) : functions;
}

/* Whether `part` is `whole` with some functions missing. A fingerprint of maximum length may end before the other. */
static bool is_part_of(const char *part, const char *whole)
{
	unsigned seen = 0, shared = 0;

	for (; *whole && *part; whole = next_name(whole), seen++) {
		size_t length = name_length(part);

		if (length == name_length(whole) && memcmp(part, whole, length) == 0) {
			part = next_name(part);
			shared++;
		}
	}
	return !*part || (seen == FINGERPRINT_FUNCTIONS && shared > FINGERPRINT_FUNCTIONS / 2);
}

static void pair(struct baseline_entry *found, struct baseline_entry *known)
{
	found->match = known;
	if (known)
		known->match = found;
}

static struct key size_key(const struct baseline_entry *entry)
{
	return KEY(entry->class, entry->amount.blocks, entry->amount.bytes);
}

static void match_loosely(struct baseline_entry *found, GPtrArray *candidates)
{
	const char *functions = found->fingerprint->functions;

	for (unsigned i = 0; candidates && i < MIN(candidates->len, LOOSE_CANDIDATES); i++) {
		const char *known = ((struct baseline_entry *)candidates->pdata[i])->fingerprint->functions;

		if (is_part_of(functions, known) || is_part_of(known, functions)) {
			pair(found, g_ptr_array_steal_index(candidates, i));
			return;
		}
	}
}

/*
 * Without debug information, functions that were inlined or made tail calls cannot be recovered. So a new site also
 * counts as known if an unmatched entry has exactly its blocks and bytes, and differs only by missing functions.
 */
void baseline_compare(struct baseline *known, struct baseline *found)
{
	g_autoptr(GHashTable) unmatched = table_new((GDestroyNotify)g_ptr_array_unref);

	for (unsigned i = 0; i < found->entries->len; i++) {
		struct baseline_entry *entry = found->entries->pdata[i];

		entry->is_excused = false;
		pair(entry, baseline_find(known, entry->fingerprint, entry->class));
	}
	for (unsigned i = 0; i < known->entries->len; i++) {
		struct baseline_entry *entry = known->entries->pdata[i];
		GPtrArray *list = table_find(unmatched, size_key(entry));

		if (!entry->match && !entry->fingerprint->is_injected)
			g_ptr_array_add(list ? list : table_put(unmatched, size_key(entry), g_ptr_array_new()), entry);
	}
	for (unsigned i = 0; i < found->entries->len; i++) {
		struct baseline_entry *entry = found->entries->pdata[i];

		if (!entry->match && !entry->fingerprint->is_injected)
			match_loosely(entry, table_find(unmatched, size_key(entry)));
	}
}

static bool is_much_larger(uint64_t bytes, uint64_t allowed)
{
	uint64_t excess = bytes - MIN(bytes, allowed);

	return excess > BYTES_SLACK && (excess - BYTES_SLACK) / (BYTES_FACTOR - 1) > allowed;
}

bool baseline_has_only_gained_members(const struct baseline_entry *found)
{
	const struct baseline_entry *known = found->match;
	struct trace_amount rest = amount_less(found->amount, found->members);
	uint64_t allowed = amount_less(known->amount, known->members).blocks;

	/* Two blocks may have been two structures, or one with its member. */
	if (known->lacks_members)
		allowed = MIN(allowed, 1);
	return found->amount.blocks > known->amount.blocks && rest.blocks <= allowed &&
	       !is_much_larger(rest.bytes, known->amount.bytes);
}

struct trace_amount baseline_excess(const struct baseline_entry *found)
{
	/* How much an error path loses depends on which of its contexts was tried first. */
	if (found->is_excused || (found->match && found->fingerprint->is_injected))
		return (struct trace_amount){ 0 };
	if (!found->match)
		return found->amount;
	struct trace_amount allowed = found->match->amount, excess = amount_less(found->amount, allowed);

	if (allowed.blocks == BASELINE_ANY || (!excess.blocks && !is_much_larger(found->amount.bytes, allowed.bytes)))
		return (struct trace_amount){ 0 };
	/* Extra blocks always count as some bytes, even if the entry sets no limit on bytes. */
	if (excess.blocks && !excess.bytes)
		excess.bytes = found->amount.bytes / found->amount.blocks * excess.blocks;
	excess.blocks = MAX(excess.blocks, 1);
	return excess;
}

static void carry_over(struct baseline_entry *entry, const struct baseline_entry *known)
{
	entry->comments_before = g_strdup(known->comments_before);
	entry->comment_after = g_strdup(known->comment_after);
	if (known->amount.blocks == BASELINE_ANY || !known->match)
		entry->amount = known->amount;
	if (known->amount.bytes == BASELINE_ANY)
		entry->amount.bytes = BASELINE_ANY;
}

struct baseline *baseline_updated(const struct baseline *known, const struct baseline *found,
				  struct baseline_coverage coverage)
{
	struct baseline *updated = baseline_new();

	for (unsigned i = 0; i < found->entries->len; i++) {
		const struct baseline_entry *site = found->entries->pdata[i];
		struct baseline_entry *entry = baseline_enter(updated, site->fingerprint, site->class);

		entry->amount = site->amount;
		entry->members = site->members;
		if (site->match)
			carry_over(entry, site->match);
	}
	for (unsigned i = 0; known && i < known->entries->len; i++) {
		const struct baseline_entry *entry = known->entries->pdata[i];

		if (!entry->match && (entry->amount.blocks == BASELINE_ANY || !baseline_is_covered(entry, coverage)))
			carry_over(baseline_enter(updated, entry->fingerprint, entry->class), entry);
	}
	updated->closing_comments = known ? g_strdup(known->closing_comments) : NULL;
	return updated;
}
