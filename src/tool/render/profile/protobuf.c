#include "tool/render/profile/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_LENGTH = 2 };

void protobuf_varint(GByteArray *out, uint64_t value)
{
	do {
		uint8_t byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);

		g_byte_array_append(out, &byte, 1);
		value >>= 7;
	} while (value);
}

void protobuf_number(GByteArray *out, unsigned field, uint64_t value)
{
	protobuf_varint(out, field << 3 | WIRE_VARINT);
	protobuf_varint(out, value);
}

void protobuf_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size)
{
	protobuf_varint(out, field << 3 | WIRE_LENGTH);
	protobuf_varint(out, size);
	g_byte_array_append(out, bytes, (unsigned)size);
}

void protobuf_nest(GByteArray *out, unsigned field, GByteArray *inner)
{
	protobuf_bytes(out, field, inner->data, inner->len);
	g_byte_array_set_size(inner, 0);
}
