/* Where CPython keeps what a stack needs. A minor version does not change these offsets, on x86-64 or arm64. */
#pragma once

#include "runtime/os/compiler.h"

/* How to tell which call of the evaluation loop runs a frame: each has a record on the C stack. */
enum python_activation {
	ACTIVATION_PER_FRAME, /* a chain of C frames, one for each Python frame */
	ACTIVATION_FLAGGED,   /* a chain of C frames; a flag marks the outermost Python frame of each */
	ACTIVATION_SHIM,      /* the records are in the chain of Python frames themselves */
};

struct python_layout {
	unsigned minor;
	enum python_activation activation;
	/* Offsets. With `cframe_frame` below 0, the thread state itself has the innermost frame. */
	int thread_frame, thread_cframe, cframe_frame, cframe_previous;
	int frame_previous, frame_code, frame_position, frame_boundary;
	int code_name, code_file, code_first_line, code_lines, code_instructions;
	int ascii_text, compact_text;
	int frame_locals; /* 0 where they are not read */
	bool is_free_threaded;
	int code_copies; /* of the instructions, one for each thread; or 0 */
};

/* The same in every version, but for python_header(). */
enum { FREE_THREADED_HEADER = 16 };
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32, FIRST_SHIM_OWNER = 3 };

/* NULL for a version that is not known. */
const struct python_layout *python_layout_of(unsigned minor, bool is_free_threaded);

/* How much further on than usual an object's fields lie. */
ALWAYS_INLINE int python_header(const struct python_layout *layout)
{
	return layout->is_free_threaded ? FREE_THREADED_HEADER : 0;
}

ALWAYS_INLINE uintptr_t python_field(uintptr_t object, int offset)
{
	return *(const any_word *)(object + (uintptr_t)offset);
}
