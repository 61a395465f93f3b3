/* Merges trace files into a model. ARGUMENTS is applied to each trace, and so to its copy. */
#pragma once

#include "tool/model/model.h"

#include <stdio.h>

/*
 * `path` is a file of traces, a live profile, "-" for standard input, or a directory of such files. `copy`, unless
 * NULL, gets every trace. Another user's live profile limits root to that user's rights: see tool/base/rights.h.
 */
bool load_path(struct model *model, const char *path, FILE *copy, GError **error);

/* The paths of the files that load_path() takes from a directory, or NULL with errno set. */
GPtrArray *load_list_directory(const char *path);

/* As load_path(), for what is open already. `name` is for messages. */
bool load_stream(struct model *model, FILE *file, const char *name, FILE *copy, GError **error);
bool load_live_profile(struct model *model, int descriptor, const char *name, FILE *copy, GError **error);

/* Just reads one trace. */
GByteArray *load_bytes(const struct options *options, FILE *file, const char *name, GError **error);

/* Just adds a trace to `copy`, which may be NULL. */
bool load_copy(FILE *copy, const GByteArray *trace, GError **error);
