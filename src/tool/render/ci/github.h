/* GitHub Actions: workflow commands that annotate the source, and the Markdown of the step summary. */
#pragma once

#include "tool/base/output_file.h"

/* Both take a `struct report`. */
output_writer render_github_annotations, render_github_summary;
