#include "tool/base/wording.h"

#include <glib.h>
#include <inttypes.h>

struct words wording_number(uint64_t number)
{
	struct words words = { 0 };
	char digits[24], *out = words.text;
	int count = g_snprintf(digits, sizeof digits, "%" PRIu64, number);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return words;
}

struct words wording_plural(const char *noun)
{
	struct words words;
	const char *ending = g_str_has_suffix(noun, "s") || g_str_has_suffix(noun, "sh") ? "es" : "s";

	g_snprintf(words.text, sizeof words.text, "%s%s", noun, g_str_has_suffix(noun, "child") ? "ren" : ending);
	return words;
}

struct words wording_count(uint64_t count, const char *noun)
{
	struct words words;

	g_snprintf(words.text, sizeof words.text, "%s %s", NUMBER(count),
		   count == 1 ? noun : wording_plural(noun).text);
	return words;
}

struct words wording_size(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct words words;
	double value = (double)bytes / 1024;
	size_t unit = 0;

	if (bytes < 1024) {
		g_snprintf(words.text, sizeof words.text, "%" PRIu64 " B", bytes);
		return words;
	}
	for (; value >= 1023.95; unit++)
		value /= 1024;
	g_snprintf(words.text, sizeof words.text, "%.1f %s", value, units[unit]);
	return words;
}
