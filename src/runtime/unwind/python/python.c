#include "runtime/unwind/python/python.h"

#include "runtime/base/process.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/python/code.h"

#include <string.h>

enum { THREAD_STATE_SIZE = 512 /* at most, where it has a C frame */ };

const struct module *_Atomic python_module;

/* Written before `python_module` is published. */
static struct {
	struct python_layout layout;
	uintptr_t (*thread_state)(void);
	int (*is_finalizing)(void);
	uintptr_t code_type;
} python;

/*
 * The one path whose code need not be looked at again, or NULL: since it was read, no other thread of Python's has
 * allocated, and so none has put new code at an old address. The GIL orders what matters of this.
 */
static const struct python_path *_Atomic trusted_path;

static unsigned minor_version(const struct link_map *object)
{
	const unsigned long *number = symbols_in(object, "Py_Version").address;
	const char *(*describe)(void) = symbols_in(object, "Py_GetVersion").address;
	const char *text = number || !describe ? "" : describe();

	if (number)
		return *number >> 24 == 3 ? *number >> 16 & 0xff : 0;
	return strncmp(text, "3.10.", 5) == 0 ? 10 : 0;
}

void *python_variable(const struct link_map *object, const char *name)
{
	struct definition first = symbols_first(name);

	return first.object == _r_debug.r_map ? first.address : symbols_in(object, name).address;
}

/* Free-threaded builds have a larger object header. So had reference-tracing ones, in versions before any of those. */
const struct python_layout *python_layout_in(const struct link_map *object)
{
	uintptr_t type = (uintptr_t)python_variable(object, "PyType_Type");

	return type ? python_layout_of(minor_version(object), python_field(type, OBJECT_TYPE) != type) : NULL;
}

bool python_notice(const struct module *module)
{
	const struct link_map *object = module->object;
	void *thread_state =
		settings.python == PYTHON_OFF ? NULL : symbols_in(object, "PyGILState_GetThisThreadState").address;

	if (!thread_state || (python_module && python_module != module && python_module->object))
		return false;
	const struct python_layout *layout = python_layout_in(object);

	python.thread_state = thread_state;
	python.is_finalizing =
		symbols_in(object, layout && layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing").address;
	python.code_type = (uintptr_t)python_variable(object, "PyCode_Type");
	if (!layout || !python.is_finalizing) {
		process_add_notice("stacks have no Python frames: leaktrace can read CPython 3.10 to 3.15, unless "
				   "built to trace references");
		return false;
	}
	python.layout = *layout;
	python_module = module;
	return true;
}

/* While the interpreter shuts down, it frees the states of daemon threads that may still be running C code. */
static uintptr_t own_state(void)
{
	uintptr_t state = python_module->object ? python.thread_state() : 0;

	return state && python.is_finalizing() && !glibc_is_main_thread(glibc_self()) ? 0 : state;
}

/* A frame that is being torn down may have let go of its code already. */
ALWAYS_INLINE bool is_live_code(uintptr_t code)
{
	if (unlikely(python.layout.is_free_threaded))
		return code && python_field(code, FREE_THREADED_HEADER + OBJECT_TYPE) == python.code_type;
	return code && python_field(code, OBJECT_TYPE) == python.code_type && python_field(code, 0);
}

/* Another code object may come to lie at the same address, but hardly with the same parts. */
ALWAYS_INLINE uint64_t digest_of(const struct python_layout *layout, uintptr_t code, uintptr_t position)
{
	uint64_t parts = python_field(code, layout->code_lines) + (python_field(code, layout->code_name) << 21) +
			 (python_field(code, layout->code_file) << 37) +
			 (uint32_t)python_field(code, layout->code_first_line);

	/* The lowest bit is left to the caller: in 3.10, positions count in ones. */
	return hash_word(parts) + 2 * position + (code << 24);
}

static uintptr_t innermost_frame(uintptr_t state)
{
	const struct python_layout *layout = &python.layout;

	if (!state || layout->cframe_frame < 0)
		return state ? python_field(state, layout->thread_frame) : 0;
	uintptr_t cframe = python_field(state, layout->thread_cframe);

	return cframe ? python_field(cframe, layout->cframe_frame) : 0;
}

static bool is_shim(uintptr_t frame)
{
	return python.layout.activation == ACTIVATION_SHIM &&
	       *(const uint8_t *)(frame + (uintptr_t)python.layout.frame_boundary) >= FIRST_SHIM_OWNER;
}

/* From 3.14 on, the low bits of the reference are a tag. */
ALWAYS_INLINE uintptr_t code_of(uintptr_t frame)
{
	return align_down(python_field(frame, python.layout.frame_code), 4);
}

/* In 3.10 it is an index, with something else beside it. */
ALWAYS_INLINE uintptr_t position_of(uintptr_t frame)
{
	uintptr_t position = python_field(frame, python.layout.frame_position);

	return python.layout.code_instructions ? position : (uint32_t)position;
}

ALWAYS_INLINE uint16_t *place_of(struct python_path *path, uintptr_t frame)
{
	return &path->places[hash_word(frame) >> 56];
}

static bool has_same_code(const struct python_step *step)
{
	if (is_shim(step->frame))
		return step->is_activation && !step->code;
	return step->code && code_of(step->frame) == step->code && is_live_code(step->code) &&
	       position_of(step->frame) == step->position &&
	       digest_of(&python.layout, step->code, step->position) == step->digest;
}

/*
 * Innermost first, so that a frame is read only once it is known to exist; yet no address waits for a load. Gives the
 * step that differs, or NULL. A position says which code it is in, and how that has called the next frame.
 */
static const struct python_step *first_change(const struct python_path *path, const struct python_step *step,
					      bool is_trusted)
{
	int previous = python.layout.frame_previous, position = python.layout.frame_position;

	for (; step->is_in_doubt || !is_trusted; step--) {
		if (!has_same_code(step) ||
		    python_field(step->frame, previous) != (step == path->steps ? 0 : step[-1].frame))
			return step;
		if (step == path->steps)
			return NULL;
	}
	for (; step != path->steps; step--)
		if ((python_field(step->frame, position) ^ step->position) |
		    (python_field(step->frame, previous) ^ step[-1].frame))
			return step;
	return python_field(step->frame, position) != step->position || python_field(step->frame, previous) ? step
													    : NULL;
}

static void add_step(struct python_path *path, uintptr_t frame)
{
	const struct python_layout *layout = &python.layout;
	struct python_step *step = &path->steps[path->depth];
	bool is_boundary = layout->activation == ACTIVATION_FLAGGED
				   ? *(const uint8_t *)(frame + (uintptr_t)layout->frame_boundary)
				   : layout->activation == ACTIVATION_PER_FRAME;

	*place_of(path, frame) = (uint16_t)path->depth++;
	*step = (struct python_step){ frame, position_of(frame), .is_activation = is_boundary || is_shim(frame) };
	if (is_shim(frame))
		return;
	step->code = is_live_code(code_of(frame)) ? code_of(frame) : 0;
	step->digest = step->code ? digest_of(layout, step->code, step->position) : 0;
	step->is_in_doubt = !step->code || !layout->code_instructions;
}

void python_read_path(struct python_path *path)
{
	const struct python_path *trusted = LOAD_RELAXED(&trusted_path);
	uintptr_t state = own_state(), frame = innermost_frame(state);
	uint32_t count = 0, candidates = path->depth, shared = 0;

	while (frame && count < PYTHON_PATH_LIMIT) {
		uint32_t place = *place_of(path, frame);
		const struct python_step *step = &path->steps[place];

		if (place < candidates && step->frame == frame && place + count < PYTHON_PATH_LIMIT) {
			const struct python_step *changed = first_change(path, step, trusted == path);

			if (!changed) {
				shared = place + 1;
				break;
			}
			candidates = (uint32_t)(changed - path->steps);
			for (; step != changed; frame = (--step)->frame)
				path->fresh[count++] = frame;
		}
		path->fresh[count++] = frame;
		frame = python_field(frame, python.layout.frame_previous);
	}
	count = frame && !shared ? PYTHON_FRAME_LIMIT : count;
	for (path->depth = path->shared = shared; count;)
		add_step(path, path->fresh[--count]);
	/* Most threads' paths are in doubt throughout, and those never contend for the variable. */
	const struct python_path *next = path->depth && !path->steps[0].is_in_doubt ? path : NULL;

	if (state && next != trusted)
		STORE_RELAXED(&trusted_path, next);
}

size_t python_read_anchors(uintptr_t *anchors, size_t limit)
{
	const struct python_layout *layout = &python.layout;
	uintptr_t state = own_state();
	size_t count = 0;

	if (layout->activation == ACTIVATION_SHIM) {
		for (uintptr_t frame = innermost_frame(state); frame && count < limit;
		     frame = python_field(frame, layout->frame_previous))
			if (is_shim(frame))
				anchors[count++] = frame;
	} else {
		/* The last lies in the thread state, and 3.10 leaves its link uninitialised. */
		for (uintptr_t cframe = state ? python_field(state, layout->thread_cframe) : 0;
		     cframe && cframe - state > THREAD_STATE_SIZE && count < limit;
		     cframe = python_field(cframe, layout->cframe_previous))
			anchors[count++] = cframe;
	}
	return count;
}

frame_id python_frame_id(const struct python_step *step)
{
	return python_code_frame(&python.layout, step->code, step->position);
}
