#include "tool/render/html/page.h"

#include "tool/render/html/assets.h"
#include "tool/render/shared/xml.h"

#include <glib.h>

/* A '<' can only stand in a string, where this escape means the same; so nothing can end the script element. */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	return 0;
}

static char *policy_hash(const unsigned char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	size_t size = sizeof digest;

	g_checksum_update(checksum, text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* The policy lets the page run its own script and styles, and load nothing. */
void html_page_write(FILE *out, const unsigned char *script, json_t *document)
{
	g_autofree char *script_hash = policy_hash(script);
	g_autofree char *styles_hash = policy_hash(html_styles);
	const char *verdict = json_string_value(json_object_get(document, "headline"));
	g_autofree char *reason = xml_escape(json_string_value(json_object_get(document, "reason")));

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" "
		"content=\"default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
		"<title>leaktrace</title>\n<style>%s</style>\n</head>\n<body>\n"
		"<noscript><h1>%s</h1><p>%s</p><p>The rest of this report needs JavaScript.</p></noscript>\n"
		"<script type=\"application/json\" id=\"report\">",
		script_hash, styles_hash, (const char *)html_styles, verdict, reason);
	json_dump_callback(document, write_escaped, out, JSON_COMPACT);
	fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", (const char *)script);
	json_decref(document);
}
