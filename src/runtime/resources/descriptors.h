/*
 * What the wrappers have seen of each descriptor number. It takes no lock and needs no section, since open and close
 * may be called from signal handlers. Only the kernel knows what is open: glibc also opens and closes for itself.
 */
#pragma once

#include "runtime/resources/origin.h"

/* One word, so that it changes at once. All zeros is a number that was never seen open. */
struct descriptor_state {
	uint64_t opened : 24, closed : 24; /* sites, or 0; they stay after the close */
	uint64_t is_open : 1, was_open : 1;
	uint64_t is_in_stream : 1;
	uint64_t is_listing : 1; /* it served to read the list of the process's descriptors */
	uint64_t serial : 12;    /* tells one opening from the next */
};

/* These two take all that is open for inherited. */
void descriptors_start(void);
void descriptors_restart_in_child(void);
/* After a detach, from when on they change unseen. */
void descriptors_forget_all(void);

struct descriptor_state descriptors_state(int descriptor);
struct origin descriptors_origin(int descriptor);
/* No higher number was ever seen open. */
int descriptors_highest(void);

/* Call these two after the call that did it. A descriptor that is replaced by dup2 stays in its stream. */
void descriptors_note_open(int descriptor, struct origin origin, bool is_replacement);
void descriptors_note_stream(int descriptor, bool is_listing);

/*
 * Call after the close, with the state from before it. If another thread has been given the number since, that stands.
 */
void descriptors_note_close(int descriptor, struct descriptor_state before, context_id site);
