/* Tells steady growth from warm-up, a single step and noise, in a series of readings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With fewer readings, nothing can be told. */
enum { STEADY_LEAST_READINGS = 4 };

struct steady {
	bool grows;
	double per_second; /* these two only if it grows; neither counts a warm-up that came before */
	int64_t growth;
};

/* `times` are in seconds, and ascend. */
struct steady steady_judge(const double *times, const int64_t *values, unsigned count);
