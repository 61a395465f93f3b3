/* All that a check has found, and that a report says about the process. */
#pragma once

#include "common/gate.h"
#include "runtime/blocks/occupancy.h"
#include "runtime/scan/retention.h"

struct resource {
	struct trace_resource facts;
	uint64_t checkpoint; /* the latest before its creation */
	size_t description;  /* its position in `descriptions` */
};

struct findings {
	enum trace_ending ending;
	int status;
	uint64_t age; /* of the process when the check began, so that the check's own time is not the program's */
	bool profile; /* the trace is to hold every context, with its counters */
	bool stopped; /* false if a thread would not stop: then the records cannot be read */
	struct trace_summary summary;
	struct retention retention;
	const char *suppressions;                             /* the program's own, or NULL */
	bool skips_leak_check;                                /* the program has asked for that */
	bool has_annotations;                                 /* there are scopes, objects or pools to show */
	bool has_objects;                                     /* ... and objects that FAIL_ON=objects would fail */
	struct vector resources;                              /* of struct resource */
	struct vector descriptions;                           /* of char: one string after another */
	struct vector held_mappings;                          /* of struct trace_held_mapping */
	int own_descriptors[2];                               /* what the caller has opened for this check, or 0 */
	struct occupancy *occupancy;                          /* filled in unless it is NULL */
	struct trace_crash crash;                             /* its signal is 0 if there was none */
	const char *suppression_file, *suppression_file_text; /* from LeakSanitizer's options; the text may be NULL */
};

/* The figures for the pass or fail decision, as if nothing were suppressed or known. */
struct gate_figures findings_figures(const struct findings *findings);

/* How many resources of these kinds, a set of enum finding, are findings. */
uint64_t findings_count_resources(const struct findings *findings, unsigned kinds);
const char *findings_description(const struct findings *findings, const struct resource *resource);

/* The first word of the report's last line. */
struct headline findings_headline(const struct findings *findings, enum verdict verdict);
