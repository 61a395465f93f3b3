/* pprof's profile.proto, gzipped. The first four sample types are those of Go's heap profiles, which viewers know. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_pprof;
