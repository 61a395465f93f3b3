/* JUnit XML: a test case for each error and leak, and one for the gate where those do not tell the whole result. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_junit;
