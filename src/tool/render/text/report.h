/* The text report: findings, what to tidy up, processes, totals, and last of all the verdict. */
#pragma once

#include "tool/base/output_file.h"

/* Both take a `struct report`. The second is for a terminal. */
output_writer render_text, render_coloured_text;
