/* Helpers for the lists of the text report, which are cut short, with a note, unless DETAIL is "all". */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/shared/describe_status.h"
#include "tool/render/shared/page.h"

bool text_list_is_brief(const struct report *report);

/* How many of `count` items to print. */
unsigned text_list_length(const struct report *report, unsigned count, unsigned brief_length);

/* Ends a list of findings. If some were left out, it says "... and `what` 3 `noun`s". */
void text_list_end_findings(struct page *page, const char *what, unsigned left_out, const char *noun);

/* For a list of single lines whose length is not known beforehand. */
struct text_list {
	struct page *page;
	const struct report *report;
	unsigned count;
};

/* Counts an item, and says whether to print it. */
bool text_list_add(struct text_list *list);
void text_list_end(const struct text_list *list);

/* Prints the line of a finding, unless it is empty. */
void text_list_status(struct page *page, struct status_line line);

/* Prints the processes in which a finding was seen, if the run had more than one. */
void text_list_processes(struct page *page, const struct report *report, const struct process_set *seen_in);

/* Prints a finding's tests. Each has its share of the amount, unless that is all of `whole`. */
void text_list_tests(struct page *page, const struct report *report, const GArray *tests, struct trace_amount whole);
