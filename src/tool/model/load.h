/* Merges trace files into a model. */
#pragma once

#include "tool/model/model.h"

#include <stdio.h>

/*
 * `path` is a file of traces, a live profile, "-" for standard input, or a directory of such files. `copy`, unless
 * NULL, gets every trace.
 */
bool load_path(struct model *model, const char *path, FILE *copy, GError **error);

/* The same for what is open already. `name` is for messages. */
bool load_stream(struct model *model, FILE *file, const char *name, FILE *copy, GError **error);
bool load_live_profile(struct model *model, int descriptor, const char *name, FILE *copy, GError **error);

/* Just adds a trace to `copy`, which may be NULL. */
bool load_copy(FILE *copy, const GByteArray *trace, GError **error);
