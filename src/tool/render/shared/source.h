/* The user's source files: their names in reports, and their lines. */
#pragma once

#include "tool/model/context.h"

/* The directory that paths in CI formats are relative to. The caller frees it. */
char *source_root(const struct options *options);

/* The part of `path` below `directory`, or NULL if it lies elsewhere. */
const char *source_below(const char *directory, const char *path);

/* A frame's file relative to `root`, or NULL if it is not one of the repository's. */
const char *source_in_repository(const char *root, const struct frame *frame);

/* The marked frame if its file is one of the repository's; else the nearest such caller, else callee, else NULL. */
const struct frame *source_repository_frame(const char *root, const struct stack *stack);

/* Shortens a path as far as possible while it still opens from the current directory. */
const char *source_short_path(const char *path);

/* A frame's line without its indentation; NULL if the file is missing or newer than the build. The caller frees it. */
char *source_line(const struct frame *frame);
