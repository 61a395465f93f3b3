/* Knows the files of a Python installation by their paths, wherever it lies: conda, pyenv, uv or a virtual environment.
 */
#pragma once

#include <stdbool.h>

/* The executable, libpython, or an extension of the standard library. */
bool python_paths_is_interpreter(const char *path);

/* A shared library in a conda environment's lib, outside site-packages. */
bool python_paths_is_condas(const char *path);

/* That, or one in site-packages. */
bool python_paths_is_packaged(const char *path);

/* A source file of the standard library or an installed package, one of Python's headers, or the pytest plugin. */
bool python_paths_is_library_source(const char *path);
