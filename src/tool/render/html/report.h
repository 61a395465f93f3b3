/* The HTML report: the JSON report's totals, cards and profiles, and the script in assets/ that draws them. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_html;
