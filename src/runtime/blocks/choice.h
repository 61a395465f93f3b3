/* Who serves the requests that get no guard. */
#pragma once

#include "runtime/os/compiler.h"

/* Once off, it stays off. Relaxed: either heap can serve any request. */
extern INTERNAL _Atomic bool choice_is_builtin;
