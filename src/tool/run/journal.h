/* Replays a run's journal (common/run_protocol.h) into the list of programs that owe a verdict. */
#pragma once

#include "common/run_protocol.h"

#include <glib.h>
#include <stdbool.h>

/* One program in one process. Those that exec replaced, or that another run answers for, are left out. */
struct journal_program {
	int pid, parent;
	const char *path;
	bool runtime_started; /* the runtime started in it; otherwise it was only seen to be launched */
	uint64_t image;       /* if announced */
	unsigned obstacles;   /* if not: a set of enum journal_flag */
	bool finished;        /* it has left a trace */
	GByteArray *trace;    /* what it sent of that through the journal, or NULL */
	bool superseded;      /* a later program had its pid: this one has ended, or became that one */
	bool has_pid;         /* false if its parent did not learn it, as with system(); journal_read() sets this */
};

struct journal {
	GPtrArray *programs; /* in the order in which they started */
	const struct journal_header *header;

	bool is_damaged; /* an entry is cut short, as by a full disk, and those after it are lost */
	char *content;   /* private */
};

/* `command` is the first program, whose launch is in nobody's journal. Its path must outlive the result. */
struct journal *journal_read(const char *directory, const struct journal_program *command, GError **error);
void journal_free(struct journal *journal);
