/*
 * Writes files atomically: they appear whole or not at all. Symbolic links are followed. Pipes, devices and descriptors
 * such as /dev/stdout or /dev/fd/3 are written to directly. The caller must check whether a file may be replaced: see
 * common/output_rule.h.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef void output_writer(FILE *out, const void *data);

/* On failure an older file of that name is left as it was. */
bool output_file_write(const char *path, output_writer *writer, const void *data, GError **error);

/* Whether output_file_write() could create the file now. It leaves nothing behind. */
bool output_file_check(const char *path, GError **error);
