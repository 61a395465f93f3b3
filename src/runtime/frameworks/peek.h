/*
 * Reads a framework's objects through words that may be no pointers at all. Nothing here faults, changes the program's
 * memory or runs its code. Call inside a section.
 */
#pragma once

#include "common/text.h"
#include "runtime/os/arch.h"

/* The pages that were found readable. Start with zeros, and drop it before the program runs again. */
struct peek {
	uintptr_t pages[16];
};

/* 0 if the word is unaligned or cannot be read. */
uintptr_t peek_word(struct peek *peek, uintptr_t object, size_t index);

/* Each appends a string that is not empty, and tells whether there was one. `text` cuts a long one. */
bool peek_c_string(struct peek *peek, uintptr_t address, struct text *text);
/* A std::string of libstdc++ or libc++. Returns the object's size, or 0. */
size_t peek_cpp_string(struct peek *peek, uintptr_t address, struct text *text);

/* Whether there are such objects at both addresses, with the same text. */
bool peek_same_cpp_strings(struct peek *peek, uintptr_t first, uintptr_t second);

/* Whether an object starts with a pointer to a table of virtual functions. */
bool peek_is_polymorphic(struct peek *peek, uintptr_t object);

/* What a wrapper's caller keeps across the call: its callee-saved registers, and then words of its stack. */
struct locals {
	struct registers registers;
	size_t count;
};

/* The wrapper must still be running. With `stack_words` 0, the stack is the caller's own frame. */
struct locals peek_locals(struct caller caller, size_t stack_words);
uintptr_t peek_local(struct peek *peek, const struct locals *locals, size_t index);
bool peek_has_local(struct peek *peek, const struct locals *locals, uintptr_t value);
