/* The JSON report as a value, for formats that build on it. Equal frames are one shared object. */
#pragma once

#include "tool/base/output_file.h"
#include "tool/gate/report.h"
#include "tool/render/json/values.h"

enum { JSON_SCHEMA = 1 };

json_t *json_report(const struct report *report);

/* An array of frames in the report's format. */
json_t *json_report_stack(const struct stack *stack);

/* Takes a `struct report`. */
output_writer render_json;
