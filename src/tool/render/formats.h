/* The report formats. Each is a function that writes a whole `struct report`, and a row of the table in formats.c. */
#pragma once

#include "tool/base/output_file.h"
#include "tool/gate/report.h"

/* NULL for FORMAT_TRACE, which is no rendering of the report. */
output_writer *formats_writer(enum output_format format);

output_writer render_text, render_json, render_html, render_sarif, render_junit, render_valgrind_xml;

/* The profile, for other tools. */
output_writer render_pprof, render_folded;

/* The text report for a terminal. */
output_writer render_coloured_text;

/* The report in Valgrind's words, for scripts that read them; the quiet one has no summaries. */
output_writer render_valgrind_log, render_valgrind_quiet_log;

/* Workflow commands that annotate source lines, and Markdown for the step summary. */
output_writer render_github_annotations, render_github_summary;
