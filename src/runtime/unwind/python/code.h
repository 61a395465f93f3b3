/* Reads the function, file and line of a position in a code object. */
#pragma once

#include "common/text.h"
#include "runtime/unwind/frames.h"
#include "runtime/unwind/python/layout.h"

/* `position` is the frame's field of that name. Gives 0 for the interpreter's own helper code, which has no lines. */
frame_id python_code_frame(const struct python_layout *layout, uintptr_t code, uintptr_t position);

/* Adds a str as UTF-8. */
void python_code_add_string(struct text *text, const struct python_layout *layout, uintptr_t string);
