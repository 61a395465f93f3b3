#include "tool/render/json/values.h"

#include <float.h>
#include <glib.h>

json_t *json_values_text(const char *text)
{
	json_t *value = text ? json_string(text) : json_null();
	g_autofree char *valid = value ? NULL : g_utf8_make_valid(text, -1);

	return value ? value : json_string(valid);
}

json_t *json_values_take_text(char *text)
{
	json_t *value = json_values_text(text);

	g_free(text);
	return value;
}

json_t *json_values_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_values_amount(struct trace_amount amount)
{
	return json_pack("{s:o, s:o}", "blocks", json_values_count(amount.blocks), "bytes",
			 json_values_count(amount.bytes));
}

void json_values_write(FILE *out, json_t *document)
{
	json_dumpf(document, out, JSON_INDENT(1) | JSON_REAL_PRECISION(DBL_DIG));
	fputc('\n', out);
	json_decref(document);
}
