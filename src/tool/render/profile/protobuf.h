/* Writes the two kinds of field that a pprof profile consists of, in the wire format of Protocol Buffers. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A bare number: an item of a packed list. */
void protobuf_varint(GByteArray *out, uint64_t value);

void protobuf_number(GByteArray *out, unsigned field, uint64_t value);
void protobuf_bytes(GByteArray *out, unsigned field, const void *bytes, size_t size);

/* Adds a message or a packed list that was built in `inner`, and empties that for the next. */
void protobuf_nest(GByteArray *out, unsigned field, GByteArray *inner);
