/* Reads the function, file and line of a position in a code object. */
#pragma once

#include "runtime/unwind/frames.h"
#include "runtime/unwind/python/layout.h"

/* `position` is the frame's field of that name. Gives 0 for the interpreter's own helper code, which has no lines. */
frame_id python_code_frame(const struct python_layout *layout, uintptr_t code, uintptr_t position);
