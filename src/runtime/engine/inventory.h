/*
 * Lists the resources that a process has left behind. What the wrappers recorded gives only the stacks: the kernel and
 * glibc are asked what is still there. Needs the world stopped and faults caught.
 */
#pragma once

#include "runtime/output/findings.h"
#include "runtime/scan/roots.h"

/* Call after the heap's check, while pages can still be asked about. */
void inventory_take_mappings(struct findings *findings, const struct snapshot *own);
/* Call once the scan has closed its own descriptors. */
void inventory_take_others(struct findings *findings);

void inventory_free(struct findings *findings);
