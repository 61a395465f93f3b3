/* An event log, which is summed up and written out again. */
#include "fuzz.h"

static void take_entry(struct log_entry *entry, void *summary)
{
	summary_add(summary, entry);
	log_write(stdout, entry, false);
	log_write(stdout, entry, true);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	struct summary *summary = summary_new();

	summary_group_by(summary, "scope", COLUMN_SCOPE);
	summary_group_by(summary, "type", COLUMN_TYPE);

	bool is_read = log_read(fuzz_file(data, size), take_entry, summary, &error);

	g_assert_true(is_read == !error);
	if (is_read) {
		print_summary_as_json(summary);
		print_summary_as_text(summary, DETAIL_ALL);
	}
	summary_free(summary);
	return is_read;
}
