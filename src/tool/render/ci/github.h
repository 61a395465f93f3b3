/* GitHub Actions: workflow commands that annotate the source, and the Markdown of the step summary. */
#pragma once

#include "tool/base/output_file.h"

#include <stdint.h>

/* Takes a `struct report`. */
output_writer render_github_annotations;

struct github_summary {
	const struct report *report;
	uint64_t size; /* of what the step has put in its summary so far */
};

/* Takes a `struct github_summary`, and writes only as much as the summary has room for. */
output_writer render_github_summary;
