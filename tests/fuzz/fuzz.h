/*
 * What the fuzz targets share; scripts/fuzz runs them. A target gives one parser an input, and uses the result as the
 * command would. The sanitizers and its own assertions are the judges.
 */
#pragma once

/* All that the targets use of the product. */
#include "common/command_line.h"
#include "common/live_format.h"
#include "tool/events/log.h"
#include "tool/events/print.h"
#include "tool/gate/suppressions.h"
#include "tool/model/test_lists.h"
#include "tool/model/tree.h"
#include "tool/render/formats.h"
#include "tool/run/journal.h"
#include "tool/trace/live.h"
#include "tool/trace/trace.h"

#include <string.h>

/* Each target defines this. Returns whether the parser accepted the input. */
bool fuzz_one(const uint8_t *data, size_t size);

/* A target whose format has no sample in tests/data defines this too, to make its first input. */
__attribute__((weak)) GByteArray *fuzz_make_seed(void);

/*
 * A target defines this as fuzz_mutate_records() if its format is a chain of records with lengths. Most of libFuzzer's
 * mutations would shift the records, and be refused at once; most of these change a few bytes where they are.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
size_t fuzz_mutate_records(uint8_t *data, size_t size, size_t limit, unsigned seed);

/* A file of tests/data. */
GByteArray *fuzz_sample(const char *name);

/* The bytes as a file, valid until the next of these calls. */
int fuzz_descriptor(const uint8_t *data, size_t size);
const char *fuzz_file(const uint8_t *data, size_t size);

/* The caller closes it. */
FILE *fuzz_stream(const uint8_t *data, size_t size);

/* The input's lines, each in a block of its own. A NUL ends the input. */
GStrv fuzz_lines(const uint8_t *data, size_t size);

/* Reads a trace, and renders it in every format. */
bool fuzz_report_on_trace(const uint8_t *data, size_t size);

/* Renders a sample trace with the input as the file that an option names. A refusal must name the file and line. */
bool fuzz_report_with_file(const char *option, const uint8_t *data, size_t size);
