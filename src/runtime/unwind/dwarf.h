/* Reads DWARF's encodings from a range of bytes. Past the end it yields zeros and sets `failed`. */
#pragma once

#include "runtime/os/compiler.h"

struct reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline uint64_t dwarf_fixed(struct reader *reader, size_t size)
{
	uint64_t value = 0;

	if ((size_t)(reader->end - reader->at) < size) {
		reader->at = reader->end;
		reader->failed = true;
		return 0;
	}
	for (size_t i = 0; i < size; i++)
		value |= (uint64_t)*reader->at++ << 8 * i;
	return value;
}

static inline int64_t dwarf_fixed_signed(struct reader *reader, size_t size)
{
	size_t spare = (64 - 8 * size) % 64;

	return (int64_t)(dwarf_fixed(reader, size) << spare) >> spare;
}

static inline uint64_t dwarf_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;

	do {
		byte = dwarf_fixed(reader, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t dwarf_unsigned(struct reader *reader)
{
	return dwarf_leb128(reader, false);
}

static inline int64_t dwarf_signed(struct reader *reader)
{
	return (int64_t)dwarf_leb128(reader, true);
}

/* Steps over a length and that many bytes, and returns a reader of them. */
static inline struct reader dwarf_block(struct reader *reader)
{
	uint64_t length = dwarf_unsigned(reader);
	struct reader block = { reader->at, reader->at + smaller(length, (uint64_t)(reader->end - reader->at)) };

	reader->failed |= length > (uint64_t)(reader->end - reader->at);
	reader->at = block.end;
	return block;
}
