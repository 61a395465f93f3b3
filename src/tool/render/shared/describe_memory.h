/* The phrases about the resident set and its growth. The caller frees every `char *`. */
#pragma once

#include "tool/model/forecast.h"
#include "tool/render/shared/describe_usage.h"

/* "live heap", "free in the allocator" */
extern const char *const memory_part_phrases[MEMORY_PARTS];

/* The marked frame, or why there is none. */
char *describe_holder(const struct memory_row *row);

/* "100 mappings of 6.3 MiB, 1.0 MiB resident", "12 descriptors", "90.0 MiB free, pinned by 3.4 MiB in 6,000 blocks" */
char *describe_row(const struct memory_row *row);

/* "+3.1 MiB resident in +50 mappings", for a change in rows of one kind. */
char *describe_row_change(enum row_kind kind, int64_t bytes, int64_t count);

/* "the cgroup's limit of 512.0 MiB", "the machine's 16.0 GiB"; NULL if it is not known. */
char *describe_limit(const struct trace_memory *figures);

/* "+976.6 KiB/s", "+98.7 threads/s" */
struct words describe_rate(enum row_kind kind, double per_second);

/* "grew by 4.8 MiB to 9.5 MiB in 1,000 blocks" */
char *describe_grower(const struct grower *grower);

/* "steady growth of 4.8 MiB and 20 descriptors in 5.0 s", or that there was none. */
char *describe_forecast(const struct forecast *forecast);

/* Sentences about the parts that grow by themselves, and the limits that will be reached. */
GPtrArray *describe_forecast_details(const struct forecast *forecast);

/* Sentences that qualify the figures of the resident set. */
GPtrArray *describe_memory_remarks(const struct trace_memory *figures);

/* Why `pins`, from memory_rows_of_kind(), do not explain the free memory; NULL if they do, or there is little. */
char *describe_missing_pins(const struct model *model, const GPtrArray *pins);
