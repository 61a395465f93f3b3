/* Every process in which a finding was seen. The page refers to a process by its position in the model's list. */
#pragma once

#include "tool/model/breakdown.h"
#include "tool/render/json/values.h"

struct html_processes *html_processes_new(const struct model *model);
void html_processes_free(struct html_processes *processes);

json_t *html_processes_position(const struct html_processes *processes, const struct process *process);

/* Notes that a process had a finding with this key, which html_processes_of() then takes as `stack` and `what`. */
void html_processes_note(struct html_processes *processes, const void *stack, unsigned what,
			 const struct process *process);

/* The positions of `seen_in`, and if that is incomplete, of all processes with such an occurrence. */
json_t *html_processes_of(const struct html_processes *processes, const struct process_set *seen_in, const void *stack,
			  unsigned what);
