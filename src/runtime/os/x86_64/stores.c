/* Decodes the instructions with which compilers and memcpy store a pointer. */
#include "runtime/os/probes.h"

#include <string.h>

/* The bits of a REX prefix. */
enum { BASE = 1, INDEX = 2, SOURCE = 4, WIDE = 8 };
enum { MOV = 0x89, XCHG = 0x87, ESCAPE = 0x0f00, CMPXCHG = ESCAPE | 0xb1 };

struct instruction {
	const uint8_t *next; /* the first byte that is not decoded yet */
	unsigned opcode, rex;
	unsigned prefix; /* the one that selects among vector instructions, or 0 */
	unsigned vector_size;
	bool scales_displacement, is_thread_local;
};

/* A masked store may reach into memory that is not mapped, so it is left without an opcode. */
static void read_vector_prefix(struct instruction *self, unsigned first)
{
	static const uint8_t prefixes[] = { 0, 0x66, 0xf3, 0xf2 };
	unsigned high = first == 0xc5 ? 0xe1 : *self->next++, low = *self->next++;
	unsigned last = first == 0x62 ? *self->next++ : low << 3 & 0x20;

	self->rex = (~high >> 5 & (BASE | INDEX)) | (first != 0xc5 && low & 0x80 ? WIDE : 0);
	self->prefix = prefixes[low & 3];
	self->vector_size = 16U << (last >> 5 & 3);
	self->scales_displacement = first == 0x62;
	self->opcode = (high & 7) == 1 && !(last & 7) ? ESCAPE | *self->next++ : 0;
}

static void read_opcode(struct instruction *self)
{
	unsigned byte;

	while ((byte = *self->next++) == 0x64 || byte == 0x66 || byte == 0xf0 || byte == 0xf2 || byte == 0xf3) {
		self->is_thread_local |= byte == 0x64;
		self->prefix = byte == 0x64 || byte == 0xf0 ? self->prefix : byte;
	}
	if (byte >> 4 == 4) {
		self->rex = byte;
		byte = *self->next++;
	}
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
		read_vector_prefix(self, byte);
	else
		self->opcode = byte == ESCAPE >> 8 ? ESCAPE | *self->next++ : byte;
}

/* 0 unless it stores whole words. */
static size_t size_stored(const struct instruction *self)
{
	switch (self->opcode) {
	case MOV:
	case XCHG:
	case CMPXCHG:
	case ESCAPE | 0x7e: /* movq */
		return self->rex & WIDE && self->prefix != 0xf3 ? sizeof(uintptr_t) : 0;
	case ESCAPE | 0x13: /* movlps */
	case ESCAPE | 0x17: /* movhps */
	case ESCAPE | 0xd6: /* movq */
		return sizeof(uintptr_t);
	case ESCAPE | 0x11: /* movups */
	case ESCAPE | 0x29: /* movaps */
		return self->prefix == 0xf3 ? 0 : self->prefix == 0xf2 ? sizeof(uintptr_t) : self->vector_size;
	case ESCAPE | 0x7f: /* movdqa, movdqu */
		return self->prefix ? self->vector_size : 0;
	default:
		return 0;
	}
}

/* Returns 0 if the operand is a register, or the instruction has changed one that the address is made of. */
static uintptr_t read_address(struct instruction *self, const struct registers *after, size_t size)
{
	static const uint8_t in_dwarf[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	enum { NO_INDEX = 4, HAS_SIB = 4, NO_BASE = 5, NONE = 16 };
	unsigned modrm = *self->next++, mode = modrm >> 6;

	if (mode == 3)
		return 0;
	bool has_sib = (modrm & 7) == HAS_SIB;
	unsigned sib = has_sib ? *self->next++ : NO_INDEX << 3 | (modrm & 7);
	unsigned index = (sib >> 3 & 7) | (has_sib && self->rex & INDEX ? 8 : 0);
	unsigned base = !mode && (sib & 7) == NO_BASE ? NONE : (sib & 7) | (self->rex & BASE ? 8 : 0);
	unsigned changed = self->opcode == XCHG ? (modrm >> 3 & 7) | (self->rex & SOURCE ? 8 : 0) : 0;
	int32_t displacement = 0;

	if ((self->opcode == XCHG || self->opcode == CMPXCHG) && (changed == base || changed == index))
		return 0;
	if (mode == 1) {
		displacement = (int8_t)*self->next++ * (self->scales_displacement ? (int)size : 1);
	} else if (mode == 2 || base == NONE) {
		memcpy(&displacement, self->next, sizeof displacement);
		self->next += sizeof displacement;
	}
	uintptr_t start = base != NONE ? after->value[in_dwarf[base]] : has_sib ? 0 : (uintptr_t)self->next;

	return start + (uintptr_t)displacement + (index == NO_INDEX ? 0 : after->value[in_dwarf[index]] << (sib >> 6)) +
	       (self->is_thread_local ? (uintptr_t)__builtin_thread_pointer() : 0);
}

struct range probes_words_stored(const struct registers *after, uintptr_t previous_pc)
{
	struct instruction instruction = { (const uint8_t *)previous_pc, .vector_size = 16 };

	read_opcode(&instruction);

	size_t size = size_stored(&instruction);
	uintptr_t address = size ? read_address(&instruction, after, size) : 0;

	return address && (uintptr_t)instruction.next == after->pc ? (struct range){ address, address + size }
								   : (struct range){ 0 };
}
