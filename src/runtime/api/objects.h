/* The program's own objects: which survive, and which calls made no sense. All of this needs the world stopped. */
#pragma once

#include "runtime/report/findings.h"

/* Sets `has_objects` and `has_annotations`. */
void objects_conclude(struct findings *findings);

/* Writes the kinds of objects and of pools, and what became of the objects. */
void objects_write(struct selection *selection);

void objects_restart_in_child(void);
