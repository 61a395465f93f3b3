/* Merges trace files into a model. */
#pragma once

#include "tool/model/model.h"

#include <stdio.h>

/* `path` is a file of traces, "-" for standard input, or a directory of them. `copy`, unless NULL, gets every byte. */
bool load_path(struct model *model, const char *path, FILE *copy, GError **error);
