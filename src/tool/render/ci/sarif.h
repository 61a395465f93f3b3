/* SARIF 2.1.0, for code scanning. Paths within the repository are relative to the base SRCROOT. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_sarif;
