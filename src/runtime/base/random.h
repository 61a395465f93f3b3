/* Random numbers and the two functions of libm that sampling needs, without libm. */
#pragma once

#include <stdint.h>

/* SplitMix64: any state is a good one. */
uint64_t random_next(uint64_t *state);

/* Exponentially distributed, so that every moment or byte is as likely to be hit as any other. */
double random_exponential(uint64_t *state, double mean);

/* The chance that such a distance, with a mean of 1, is below x: 1 - exp(-x). */
double random_chance_within(double x);
