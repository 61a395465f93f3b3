/* EVENTS: turns each event into a row as it happens, in a buffer of its thread's. See common/event_format.h. */
#pragma once

#include "common/event_format.h"
#include "runtime/output/findings.h"
#include "runtime/record/names.h"
#include "runtime/record/thread.h"

struct log_row {
	enum log_event event;
	const char *type;       /* NULL for a block of the heap */
	const struct name *tag; /* NULL for the thread's */
	uint64_t bytes, id;
	context_id context;
	bool is_pooled;
	uint64_t pool_live, pool_peak; /* of the pool, or of the object's kind */
};

extern INTERNAL bool event_log_is_on;

/* Refuses a file that cannot be written. */
void event_log_start(void);

/* Drops the parent's rows, which are its to write. */
void event_log_restart_in_child(void);

/* Call these two inside a section. The second adds the events that are being drained. */
void event_log_add(struct thread *self, const struct log_row *row);
void event_log_add_batch(struct thread *thread, struct range batch);
/* Some thread has been given a new name, which its very next row is to have. */
void event_log_note_renaming(void);

/* Has a trace include every stack that a row may have referred to. The world must be stopped. */
void event_log_select_stacks(void);

/* Both write out every thread's rows: before exec, and after a check. The other threads may be running. */
void event_log_before_exec(void);
void event_log_conclude(const struct findings *findings);
