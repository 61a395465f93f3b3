// what: What a handler has left on a signal stack that the program mapped keeps nothing alive.
// expect: definite=1/40
#define MAPPED
#include "signal-stack-leftovers.c" /* NOLINT(bugprone-suspicious-include) */
