#include "common/error_kinds.h"

#define NAME(id, name, ...) name,
const char *const error_kind_names[ERROR_KINDS] = { ERROR_KIND_TABLE(NAME) };
