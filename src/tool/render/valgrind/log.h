/* The lines of Valgrind's log that CTest and shell scripts look for, ending with leaktrace's own verdict. */
#pragma once

#include "tool/base/output_file.h"

/* Both take a `struct report`. The quiet log has no summaries. */
output_writer render_valgrind_log, render_valgrind_quiet_log;
