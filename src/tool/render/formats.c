#include "tool/render/formats.h"

static output_writer *const writers[FORMAT_UNKNOWN + 1] = {
	[FORMAT_TEXT] = render_text,   [FORMAT_JSON] = render_json,     [FORMAT_HTML] = render_html,
	[FORMAT_SARIF] = render_sarif, [FORMAT_JUNIT] = render_junit,   [FORMAT_VALGRIND_XML] = render_valgrind_xml,
	[FORMAT_PPROF] = render_pprof, [FORMAT_FOLDED] = render_folded,
};

output_writer *formats_writer(enum output_format format)
{
	return writers[format];
}
