/* leaktrace.h as the library sees it: its types, and its calls as ordinary exported functions. */
#pragma once

#include "runtime/os/compiler.h"

#define LEAKTRACE_API EXPORT
#include <leaktrace.h>
