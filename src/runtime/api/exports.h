/* The calls of leaktrace.h as the library defines them. */
#pragma once

#include "runtime/os/compiler.h"

#define LEAKTRACE_API EXPORT
#include <leaktrace.h>
