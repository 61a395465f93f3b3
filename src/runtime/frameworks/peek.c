#include "runtime/frameworks/peek.h"

#include "runtime/os/system.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/step.h"

#include <string.h>

enum {
	WORD = sizeof(uintptr_t),
	PAGE = 4096,
	LOWEST_ADDRESS = 16 * PAGE,
	MAX_OWN_FRAMES = 16,
	LONGEST_STRING = 1 << 20
};

static bool can_read(struct peek *peek, uintptr_t address)
{
	uintptr_t page = align_down(address, PAGE), *known = &peek->pages[page / PAGE % COUNT_OF(peek->pages)];

	if (address < LOWEST_ADDRESS || address >> 48 || (*known != page && !system_can_read(page)))
		return false;
	*known = page;
	return true;
}

uintptr_t peek_word(struct peek *peek, uintptr_t object, size_t index)
{
	uintptr_t address = object + index * WORD;

	return object % WORD == 0 && can_read(peek, address) ? *(const volatile uintptr_t *)address : 0;
}

/* The length of the C string at an address, or 0. */
static size_t length_at(struct peek *peek, uintptr_t address)
{
	for (size_t length = 0; length < LONGEST_STRING && can_read(peek, address + length); length++)
		if (!((const char *)address)[length])
			return length;
	return 0;
}

bool peek_c_string(struct peek *peek, uintptr_t address, struct text *text)
{
	size_t length = length_at(peek, address);

	text_add_bytes(text, (const char *)address, length);
	return length;
}

static bool has_length(struct peek *peek, uintptr_t address, size_t length)
{
	return length && length < LONGEST_STRING && length_at(peek, address) == length;
}

/*
 * libstdc++ has a pointer, a length, and the capacity or a short text. libc++ has the capacity, a length and a pointer,
 * or twice the length in one byte and then a short text; the lowest bit tells which.
 */
static uintptr_t find_text(struct peek *peek, uintptr_t string, size_t *size)
{
	enum { SHORT_LIMIT = 22 };
	uintptr_t first = peek_word(peek, string, 0), length = peek_word(peek, string, 1);
	uintptr_t third = peek_word(peek, string, 2);

	*size = 4 * WORD;
	if (first % WORD == 0 && (first == string + 2 * WORD || third >= length) && has_length(peek, first, length))
		return first;
	*size = 3 * WORD;
	if (first & 1)
		return first > length && has_length(peek, third, length) ? third : 0;
	return (uint8_t)first / 2 <= SHORT_LIMIT && has_length(peek, string + 1, (uint8_t)first / 2) ? string + 1 : 0;
}

size_t peek_cpp_string(struct peek *peek, uintptr_t address, struct text *text)
{
	size_t size;

	return peek_c_string(peek, find_text(peek, address, &size), text) ? size : 0;
}

bool peek_same_cpp_strings(struct peek *peek, uintptr_t first, uintptr_t second)
{
	size_t size;
	const char *left = (const char *)find_text(peek, first, &size);
	const char *right = left && first != second ? (const char *)find_text(peek, second, &size) : NULL;

	return right && strcmp(left, right) == 0;
}

bool peek_is_polymorphic(struct peek *peek, uintptr_t object)
{
	uintptr_t function = peek_word(peek, peek_word(peek, object, 0), 0);

	return function && modules_is_code(function);
}

struct locals peek_locals(struct caller caller, size_t stack_words)
{
	struct registers registers;

	arch_capture_registers(&registers);
	for (int i = 0; registers.pc != caller.pc || registers.value[REGISTER_SP] != caller.sp; i++)
		if (i == MAX_OWN_FRAMES || !step_to_caller(&registers))
			return (struct locals){ 0 };
	struct registers outer = registers;

	if (!stack_words && step_to_caller(&outer) && outer.value[REGISTER_SP] > caller.sp)
		stack_words = (outer.value[REGISTER_SP] - caller.sp) / WORD;
	return (struct locals){ registers, REGISTER_COUNT + stack_words };
}

uintptr_t peek_local(struct peek *peek, const struct locals *locals, size_t index)
{
	if (index >= REGISTER_COUNT)
		return peek_word(peek, locals->registers.value[REGISTER_SP], index - REGISTER_COUNT);
	return (CALLEE_SAVED_REGISTERS & locals->registers.known) >> index & 1 ? locals->registers.value[index] : 0;
}

bool peek_has_local(struct peek *peek, const struct locals *locals, uintptr_t value)
{
	for (size_t i = 0; value && i < locals->count; i++)
		if (peek_local(peek, locals, i) == value)
			return true;
	return false;
}
