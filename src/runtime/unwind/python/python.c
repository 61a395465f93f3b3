#include "runtime/unwind/python/python.h"

#include "runtime/base/process.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/python/code.h"

#include <string.h>

const struct module *_Atomic python_module;

/* Written before `python_module` is published. */
static struct {
	struct python_layout layout;
	uintptr_t (*thread_state)(void);
	int (*is_finalizing)(void);
	uintptr_t code_type;
} python;

static unsigned minor_version(const struct link_map *object)
{
	const unsigned long *number = symbols_in(object, "Py_Version").address;
	const char *(*describe)(void) = symbols_in(object, "Py_GetVersion").address;
	const char *text = number || !describe ? "" : describe();

	if (number)
		return *number >> 24 == 3 ? *number >> 16 & 0xff : 0;
	return strncmp(text, "3.10.", 5) == 0 ? 10 : 0;
}

/* Free-threaded and reference-tracing builds have a larger object header, and so another place for the type. */
static bool has_usual_objects(const struct link_map *object)
{
	uintptr_t type = (uintptr_t)symbols_in(object, "PyType_Type").address;

	return type && python_field(type, OBJECT_TYPE);
}

/* An executable that embeds Python may hold the one live copy of a variable of the library's. */
static void *variable(const struct link_map *object, const char *name)
{
	struct definition first = symbols_first(name);

	return first.object == _r_debug.r_map ? first.address : symbols_in(object, name).address;
}

bool python_notice(const struct module *module)
{
	const struct link_map *object = module->object;
	void *thread_state =
		settings.python == PYTHON_OFF ? NULL : symbols_in(object, "PyGILState_GetThisThreadState").address;

	if (!thread_state || (python_module && python_module != module && python_module->object))
		return false;
	const struct python_layout *layout = python_layout_of(minor_version(object));

	python.thread_state = thread_state;
	python.is_finalizing =
		symbols_in(object, layout && layout->minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing").address;
	python.code_type = (uintptr_t)variable(object, "PyCode_Type");
	if (!layout || !python.is_finalizing || !has_usual_objects(object)) {
		process_add_notice(
			"stacks have no Python frames: leaktrace can read the default builds of CPython 3.10 to 3.14");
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
	return code && python_field(code, OBJECT_TYPE) == python.code_type && python_field(code, 0);
}

ALWAYS_INLINE uint64_t mix(uint64_t digest, uint64_t word)
{
	digest = hash_word(digest ^ word);
	return digest ^ digest >> 32;
}

/* Another code object may come to lie at the same address, but hardly with the same parts. */
ALWAYS_INLINE uint64_t digest_of(const struct python_layout *layout, uintptr_t code, uintptr_t position)
{
	uint64_t parts = python_field(code, layout->code_lines) + (python_field(code, layout->code_name) << 21) +
			 (python_field(code, layout->code_file) << 37) +
			 (uint32_t)python_field(code, layout->code_first_line);

	return hash_word(parts) + position + (code << 24);
}

/* With `frames` NULL only the digest's work is left, for which the two kinds of chain are alike. */
ALWAYS_INLINE size_t read_stack(enum python_activation activation, struct python_frame *frames, uint64_t *digest)
{
	const struct python_layout *layout = &python.layout;
	uintptr_t state = own_state(),
		  cframe = state && layout->thread_cframe ? python_field(state, layout->thread_cframe) : 0;
	size_t count = 0, anchored = 0;
	uint64_t sum = 0;

	if (!state || (layout->thread_cframe && !cframe))
		return 0;
	for (uintptr_t frame = layout->cframe_frame < 0 ? python_field(state, layout->thread_frame)
							: python_field(cframe, layout->cframe_frame);
	     frame; frame = python_field(frame, layout->frame_previous)) {
		uint8_t boundary = *(const uint8_t *)(frame + (uintptr_t)layout->frame_boundary);

		if (activation == ACTIVATION_SHIM && boundary >= FIRST_SHIM_OWNER) {
			while (frames && anchored < count)
				frames[anchored++].anchor = frame;
			sum = mix(sum, count);
			if (count == PYTHON_FRAME_LIMIT)
				break;
			continue;
		}
		/* From 3.14 on, the low bits of the reference are a tag. */
		uintptr_t code = align_down(python_field(frame, layout->frame_code), 4),
			  position = python_field(frame, layout->frame_position);

		position = layout->code_instructions ? position : (uint32_t)position;
		if (count < PYTHON_FRAME_LIMIT && is_live_code(code)) {
			struct python_frame found = { code, position, digest_of(layout, code, position), cframe };

			if (frames)
				frames[count] = found;
			count++;
			sum = mix(sum, found.digest + boundary);
		}
		if (activation == ACTIVATION_SHIM)
			continue;
		if (count == PYTHON_FRAME_LIMIT)
			break;
		if (frames && cframe && (activation == ACTIVATION_PER_FRAME || boundary))
			cframe = python_field(cframe, layout->cframe_previous);
	}
	*digest = sum;
	return count;
}

uint64_t python_stack_digest(void)
{
	uint64_t digest = 0;
	size_t count = python.layout.activation == ACTIVATION_SHIM ? read_stack(ACTIVATION_SHIM, NULL, &digest)
								   : read_stack(ACTIVATION_FLAGGED, NULL, &digest);

	return count ? digest : 0;
}

size_t python_read_stack(struct python_frame *frames)
{
	uint64_t digest = 0;

	return read_stack(python.layout.activation, frames, &digest);
}

frame_id python_frame_id(const struct python_frame *frame)
{
	return python_code_frame(&python.layout, frame->code, frame->position);
}
