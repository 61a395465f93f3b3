#include "runtime/engine/python_heap.h"

#include "runtime/base/section.h"
#include "runtime/blocks/blocks.h"
#include "runtime/engine/python_exit.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/python/objects.h"
#include "runtime/unwind/python/python.h"

#include <string.h>

/* PyMemAllocatorEx, and its domains. */
struct python_allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *block, size_t size);
	void (*free)(void *context, void *block);
};

enum { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECTS };

/* The start of a PyTypeObject, as far as tp_del. */
struct python_type {
	uintptr_t before[6];
	void (*dealloc)(uintptr_t *object);
	uintptr_t between[33];
	void (*free)(void *object);
	uintptr_t after[7];
};

/* All guarded by the GIL, and written once. */
static struct python_allocator raw, pooled;
static struct recycled_type {
	struct python_type *type;
	struct python_type copy;
} recycled[4];

static bool load_layout(const struct link_map *interpreter)
{
	const struct python_layout *layout = python_layout_in(interpreter);

	if (!layout || layout->is_free_threaded)
		return false;
	python_objects.layout = layout;
	python_objects.interpreter = loader_find((uintptr_t)interpreter->l_ld).image;
	python_objects.type_type = (uintptr_t)python_variable(interpreter, "PyType_Type");
	python_objects.string_type = (uintptr_t)python_variable(interpreter, "PyUnicode_Type");
	python_objects.code_type = (uintptr_t)python_variable(interpreter, "PyCode_Type");
	return true;
}

void python_heap_note_malloc(const struct link_map *interpreter)
{
	python_objects.are_tracked = load_layout(interpreter);
}

/* The pools would pass a block of the heap's on too, but then miscount for sys.getallocatedblocks(). */
static const struct python_allocator *owner_of(const void *address)
{
	struct block block;
	bool entered = SECTION_ENTER();
	bool is_raw = !address || (blocks_find((uintptr_t)address, &block) && block.state & BLOCK_LIVE &&
				   block.address == (uintptr_t)address);

	if (entered)
		section_leave();
	return is_raw ? &raw : &pooled;
}

static void *resize_either(void *context, void *block, size_t size)
{
	return owner_of(block)->realloc(context, block, size);
}

static void free_either(void *context, void *block)
{
	owner_of(block)->free(context, block);
}

/* Debug hooks and tracemalloc have a context, and must see the release of all that they have seen allocated. */
static bool leave_pools(const struct link_map *interpreter)
{
	void (*get)(int, struct python_allocator *) = symbols_in(interpreter, "PyMem_GetAllocator").address;
	void (*set)(int, struct python_allocator *) = symbols_in(interpreter, "PyMem_SetAllocator").address;
	struct python_allocator memory;

	if (!get || !set)
		return false;
	get(DOMAIN_RAW, &raw);
	get(DOMAIN_MEMORY, &memory);
	get(DOMAIN_OBJECTS, &pooled);
	if (raw.context || pooled.context || memcmp(&memory, &pooled, sizeof memory) != 0)
		return false;
	struct python_allocator mixed = { NULL, raw.malloc, raw.calloc, resize_either, free_either };

	if (pooled.malloc != raw.malloc) {
		set(DOMAIN_MEMORY, &mixed);
		set(DOMAIN_OBJECTS, &mixed);
	}
	return true;
}

/*
 * Only an object of exactly the type goes into its free list. So a dying one is given a copy of its type, and is then
 * freed like the instance of a subclass. The empty tuple is never freed, and keeps its type.
 */
ALWAYS_INLINE void free_past_free_list(struct recycled_type *entry, uintptr_t *object, bool may_be_singleton)
{
	if (object[1] == (uintptr_t)entry->type && (!may_be_singleton || object[2]))
		object[1] = (uintptr_t)&entry->copy;
	/* It may have been inherited since the copy was made. */
	entry->copy.free = entry->type->free;
	entry->copy.dealloc(object);
}

static void free_list(uintptr_t *object)
{
	free_past_free_list(&recycled[0], object, false);
}

static void free_dict(uintptr_t *object)
{
	free_past_free_list(&recycled[1], object, false);
}

static void free_tuple(uintptr_t *object)
{
	free_past_free_list(&recycled[2], object, true);
}

static void free_float(uintptr_t *object)
{
	free_past_free_list(&recycled[3], object, false);
}

void python_heap_bypass_free_lists(const struct link_map *interpreter)
{
	static const struct {
		const char *name;
		void (*dealloc)(uintptr_t *object);
	} types[COUNT_OF(recycled)] = { { "PyList_Type", free_list },
					{ "PyDict_Type", free_dict },
					{ "PyTuple_Type", free_tuple },
					{ "PyFloat_Type", free_float } };

	for (size_t i = 0; python_objects.are_tracked && i < COUNT_OF(types); i++) {
		struct python_type *type = python_variable(interpreter, types[i].name);

		if (type && !recycled[i].type) {
			recycled[i] = (struct recycled_type){ type, *type };
			type->dealloc = types[i].dealloc;
		}
	}
}

enum python_tracking python_heap_track(const struct link_map *interpreter)
{
	static bool is_done;
	long (*collect)(void) = symbols_in(interpreter, "PyGC_Collect").address;

	if (is_done)
		return PYTHON_TRACKED;
	if (!load_layout(interpreter))
		return PYTHON_UNKNOWN_BUILD;
	if (!python_objects.are_tracked && !leave_pools(interpreter))
		return PYTHON_HAS_HOOKS;
	is_done = python_objects.are_tracked = true;
	python_heap_bypass_free_lists(interpreter);
	/* A full collection empties them. */
	if (collect)
		collect();
	python_exit_register(interpreter);
	return PYTHON_TRACKED;
}
