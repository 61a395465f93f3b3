/* The known leaks: their file, and the comparison of a run with them. docs/baselines.md describes the format. */
#pragma once

#include "tool/gate/fingerprint.h"

#include <stdio.h>

/* Version 2 adds faults and the kinds of resource. A file without them is still written as version 1. */
enum { BASELINE_VERSION = 2 };

/* It is arbitrary which block of a lost cycle is the definite one, so definite and indirect leaks count together. */
enum baseline_class {
	CLASS_LOST,
	CLASS_POSSIBLE,
	CLASS_REACHABLE,
	CLASS_FAULT,    /* an error, crash or hang after a failed call */
	CLASS_RESOURCE, /* plus an enum resource_kind */
	BASELINE_CLASSES = CLASS_RESOURCE + RESOURCE_KINDS
};

const char *baseline_class_name(enum baseline_class class);

#define BASELINE_ANY UINT64_MAX

/* A line of the file, or what a run leaked at one site. */
struct baseline_entry {
	const struct fingerprint *fingerprint;
	enum baseline_class class;
	struct trace_amount amount;  /* in the file, either may be BASELINE_ANY */
	struct trace_amount members; /* the part of `amount` that lost blocks hold, one each: see members.c */
	bool lacks_members;          /* it comes from a file that does not count them */
	bool is_excused;             /* whatever it has beyond the baseline belongs to structures that are known */
	char *comments_before, *comment_after;
	struct baseline_entry *match; /* in the other baseline of a comparison, or NULL */
};

struct baseline {
	GPtrArray *entries;
	GHashTable *index;
	char *closing_comments;
};

struct baseline *baseline_new(void);
void baseline_free(struct baseline *baseline);

enum baseline_class baseline_class_of(enum leak_kind kind);

/* What a run has looked for, as sets of enum finding. */
struct baseline_coverage {
	unsigned ordinary, after_failure;
};

/* Whether such a run would have found the entry. */
bool baseline_is_covered(const struct baseline_entry *entry, struct baseline_coverage coverage);

struct baseline_entry *baseline_find(const struct baseline *baseline, const struct fingerprint *fingerprint,
				     enum baseline_class class);

/* Finds the entry, or adds it with nothing counted. */
struct baseline_entry *baseline_enter(struct baseline *baseline, const struct fingerprint *fingerprint,
				      enum baseline_class class);

/* Sets the `match` of the entries on both sides. */
void baseline_compare(struct baseline *known, struct baseline *found);

/* The amount by which a found site exceeds its baseline entry, or its whole amount if it has no entry. */
struct trace_amount baseline_excess(const struct baseline_entry *found);

/* Whether a found site has more blocks than its entry allows, but no more that are not members. */
bool baseline_has_only_gained_members(const struct baseline_entry *found);

/*
 * Call this after baseline_compare(). Returns the found sites, plus what the known baseline keeps: its comments, its
 * "any" counts, and its entries that the run has not looked for.
 */
struct baseline *baseline_updated(const struct baseline *known, const struct baseline *found,
				  struct baseline_coverage coverage);

/* baseline_file.c */
struct baseline *baseline_read(const char *path, struct fingerprints *fingerprints, GError **error);
void baseline_write(FILE *out, const void *baseline);
