/*
 * Borrows a stopped thread to call functions in its process: see stub.h. One change of its registers starts the loan,
 * and from then on the thread would finish it alone.
 */
#pragma once

#include "tool/attach/stub.h"
#include "tool/attach/tracee.h"

struct loan {
	struct tracee *tracee;
	uint64_t stub;
	uint64_t control;      /* 0 once the thread is no longer asking for calls */
	enum tracee_stop stop; /* the latest */
	size_t data_used, last_calls;
};

/* Call loan_end() whatever the result. It is false if a signal came first, or the process has no memory to spare. */
bool loan_begin(struct loan *loan, struct tracee *tracee, uint64_t stub);
/* Releases the thread, with errno and dlerror() as they were. False if it has ended or is overdue. */
bool loan_end(struct loan *loan);

/* Copies the stub into the process, and gives its address or 0. */
uint64_t loan_place_stub(const struct image *image);

/* These do nothing, and give 0, once the loan has failed. */
uint64_t loan_call(struct loan *loan, uint64_t function, uint64_t first, uint64_t second);
/* Copies data into the process for the time of the loan. */
uint64_t loan_copy(struct loan *loan, const void *data, size_t size);
/* Has a function called at the end, whether or not this command lives to see it. */
void loan_call_last(struct loan *loan, uint64_t function, uint64_t argument);
/* As loan_call(), and the result becomes the argument of `undo`, which is called at the end. */
uint64_t loan_acquire(struct loan *loan, uint64_t function, uint64_t first, uint64_t second, uint64_t undo);
