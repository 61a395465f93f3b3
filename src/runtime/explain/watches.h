/* The known holders of the subjects, and what happens when one lets go. Hold the lock. */
#pragma once

#include "runtime/explain/search.h"

/* A point at which the runtime sees the program. */
struct moment {
	struct thread *self;
	context_id context;
	struct registers frame; /* the program's innermost; found when it is first needed */
};

const struct registers *moment_frame(struct moment *moment);

/* Does nothing if it is known already, or too many are. */
void watches_add(const struct holder *holder);
/* With NULL, those of all subjects. */
void watches_remove_of(const struct subject *subject);
void watches_remove_local_of(const struct subject *subject);
void watches_remove_in(struct range memory);

/* Whether a word points into a block that holds the subject. */
bool watches_lead_from(const struct subject *subject, uintptr_t word);
/* The first holder of a subject, or NULL. */
const struct holder *watches_first_of(const struct subject *subject);
/* Visits those that the calling thread may read. */
void watches_each(holder_visitor *visit, void *data);

/*
 * Notes the holders that have changed since the last call. `is_exact`, if not NULL, says of a holder's address whether
 * only the moment's instruction can have changed it.
 */
void watches_check(struct moment *moment, bool (*is_exact)(uintptr_t address));
/* The same for a subject's local variable, if it lies in `memory`. Returns whether it has. */
bool watches_check_local(struct moment *moment, const struct subject *subject, struct range memory);
/* Notes a holder's end at this moment. Returns whether it counts as the last holder so far. */
bool watches_let_go(struct moment *moment, const struct holder *holder, enum holder_fate fate);

/* Has the holders of a subject searched for: at the next call, or else soon. */
void watches_ask_for_search(struct subject *subject, bool is_needed);
void watches_search_now(void);
void watches_search_if_due(void);
