#include "runtime/resources/close_runs.h"

#include "runtime/record/errors.h"

/*
 * A loop may skip the descriptors that it wants to keep. It is known by its length, or because it goes on over numbers
 * that were never open, which closing an array of descriptors twice does not.
 */
enum { LARGEST_STEP = 8, NEVER_OPEN_IN_LOOP = 3 };

void close_runs_flush(struct close_run *run)
{
	for (unsigned i = 0; i < run->failure_count; i++) {
		const struct close_failure *failure = &run->failures[i];
		bool was_open = failure->state.was_open;

		errors_add(NULL, (struct trace_error){ .kind = was_open ? ERROR_DOUBLE_CLOSE : ERROR_INVALID_CLOSE,
						       .access = ACCESS_CLOSE,
						       .place = was_open ? PLACE_BLOCK : PLACE_UNKNOWN,
						       .stack = failure->site,
						       .allocated = failure->state.opened,
						       .freed = failure->state.closed,
						       .tid = failure->tid,
						       .address = (uint64_t)failure->descriptor,
						       .block = (uint64_t)failure->descriptor });
	}
	run->failure_count = 0;
}

/* Returns false, having ended the run, if the number does not continue it. */
static bool extend(struct close_run *run, int descriptor)
{
	long step = (long)descriptor - run->last;
	int direction = step < 0 ? -1 : 1;
	bool continues = run->length && step && step * direction <= LARGEST_STEP && direction != -run->direction;

	if (!continues) {
		close_runs_flush(run);
		run->length = run->never_open = 0;
		run->is_loop = false;
	}
	run->last = descriptor;
	run->direction = continues ? direction : 0;
	return continues;
}

static void count(struct close_run *run)
{
	run->is_loop |= ++run->length >= LONGEST_PLAIN_RUN || run->never_open >= NEVER_OPEN_IN_LOOP;
	if (run->is_loop)
		run->failure_count = 0;
}

void close_runs_add_success(struct close_run *run, int descriptor)
{
	if (run->length && extend(run, descriptor))
		count(run);
}

void close_runs_add_failure(struct close_run *run, struct close_failure failure)
{
	extend(run, failure.descriptor);
	run->never_open += !failure.state.was_open;
	run->failures[run->failure_count++] = failure;
	count(run);
}
