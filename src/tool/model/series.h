/* The readings of one process over time. */
#pragma once

#include "tool/model/memory.h"

enum series_figure { FIGURE_AMOUNT, FIGURE_COUNT, FIGURE_SIZE, FIGURES };

struct series_level {
	unsigned row;
	int64_t figures[FIGURES];
};

struct series_reading {
	double time;
	struct trace_memory figures;
	int64_t live;
	GArray *levels; /* by row */
};

/* Only series.c changes it, but for the order of the readings. */
struct series {
	GHashTable *keys, *positions; /* the latter plus 1, in `rows` */
	GArray *rows;                 /* of struct memory_row, for the kind and the stack */
	GArray *readings;
	unsigned added, stride;
};

struct series *series_new(void);
void series_free(struct series *series);

/*
 * Adds what the model holds now, at a time in seconds. Use one model throughout. If `may_thin`, the readings come in
 * order, and a long series keeps only some of them, evenly spaced. A second reading of one time is ignored.
 */
void series_add(struct series *series, const struct model *model, double time, bool may_thin);
