/*
 * Converts a report to the records that Valgrind would print, for its XML and its log. Other programs parse the text.
 */
#pragma once

#include "tool/gate/report.h"

struct valgrind_record {
	const char *kind; /* "Leak_DefinitelyLost" */
	char *what;
	const struct stack *stack; /* may be NULL */
	struct valgrind_detail {
		char *what;
		const struct stack *stack;
	} details[2];
	const struct leak *leak; /* one of these three is set */
	const struct error_finding *finding;
	const struct resource *resource;
	bool fails; /* for a leak or a resource */
};

/* The errors, the resources, and then the leaks from the smallest up. What the baseline covers is left out. */
GPtrArray *valgrind_records(const struct report *report);

/* The descriptor that a record is about, or -1. */
int valgrind_descriptor(const struct valgrind_record *record);

/* The caller frees it. */
char *valgrind_suppression(const struct report *report, const struct valgrind_record *record);
