/* The program's own objects: which survive, and which calls were misuses. */
#pragma once

#include "common/trace_format.h"
#include "runtime/resources/registry.h"

/* Hold the lock. */
void objects_note_misuse(enum object_fate fate, const struct entry *object);

/* These three need the world stopped. The first says whether FAIL_ON=objects would fail; the second includes pools. */
bool objects_any_fail(void);
bool objects_any_were_declared(void);
/* Visits the survivors and the misuses, added up by kind, site and fate. */
void objects_each_group(void (*visit)(const struct trace_objects *group));

void objects_restart_in_child(void);
