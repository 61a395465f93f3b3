/*
 * The trace's records of what the program has declared through the API. Call between trace_writer_begin() and its end.
 */
#pragma once

#include "runtime/record/scope.h"
#include "runtime/scan/retention.h"

/* The kinds of objects and of pools, and what became of the objects. */
void annotation_records_objects(void);
/* A scope with its metrics, as if the visit `open`, unless NULL, ended now. */
void annotation_records_scope(const struct scope *scope, const struct trace_scope *open);
/* After the scopes: in which of them the blocks were allocated. */
void annotation_records_allocation_scopes(const struct retention *retention);
