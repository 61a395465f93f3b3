/* The HTML report: the JSON report with a few additions, and the script in assets/ that draws it. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_html;
