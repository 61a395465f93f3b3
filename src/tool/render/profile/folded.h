/* Folded stacks, as flamegraph.pl, speedscope and Pyroscope read them: "main;load;parse 4096" on each line. */
#pragma once

#include "tool/base/output_file.h"
#include "tool/model/tree.h"

#include <stdio.h>

void folded_print(FILE *out, const struct tree *tree);

/* Takes a `struct report`. */
output_writer render_folded;
