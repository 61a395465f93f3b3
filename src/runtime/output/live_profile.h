/*
 * Keeps the profile of a LIVE process in its file. The counters themselves live there, so counting costs what it
 * does in any profile; a site's stack is written once, when the site is first counted.
 */
#pragma once

#include "runtime/record/counters.h"

/* Both do nothing unless LIVE is on. */
void live_profile_start(void);
void live_profile_restart_in_child(void);

/* Gives a new site its counters in the file, after its stack. Call inside a section. */
counters_placer live_profile_place_counters;

/* Writes the stack of a resource, unless the file has it. Hold the lock. */
void live_profile_publish_stack(context_id site);

/* Visits every node that the file has. The world must be stopped. */
void live_profile_each_node(void (*visit)(context_id node));
