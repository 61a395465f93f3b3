/*
 * Formats the columns of an event's row, fast enough to run at each allocation. Each function takes the place to write
 * at, adds the comma, and returns the place after it. It may overwrite up to COLUMN_SLACK bytes beyond that.
 */
#pragma once

#include "runtime/os/compiler.h"

enum { COLUMN_SLACK = 32, NINE_DIGITS = 100000000 /* the least number that has them */ };

/* A column that mostly repeats the row before. All zeros is none yet. */
struct column {
	uint64_t number;
	size_t length;
	char text[COLUMN_SLACK];
};

/* For columns that are formatted already, commas and all. It also reads up to COLUMN_SLACK bytes beyond them. */
ALWAYS_INLINE char *columns_copy(char *at, const char *bytes, size_t length)
{
	for (size_t done = 0; done < length; done += COLUMN_SLACK) {
		__builtin_memcpy(at + done, bytes + done, COLUMN_SLACK);
		SIGNAL_FENCE(); /* or the compiler makes this a call of memcpy */
	}
	return at + length;
}

#define COLUMNS_LITERAL(at, text) \
	((char *)__builtin_memcpy(at, text ",", sizeof(text)) + sizeof(text)) /* NOLINT(bugprone-macro-parentheses) */

/* Writes a word of digits, whose first is in its lowest byte, without its leading `zeros`. */
ALWAYS_INLINE char *columns_digits(char *at, uint64_t digits, unsigned zeros)
{
	digits >>= 8 * zeros;
	__builtin_memcpy(at, &digits, sizeof digits);
	return at + sizeof digits - zeros;
}

/* Up to eight digits, with no comma. Each step halves the lanes. */
ALWAYS_INLINE char *columns_decimal_digits(char *at, uint32_t number, bool is_padded)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
	uint64_t ones = tens | (twos - 10 * tens) << 8;

	return columns_digits(at, ones | 0x3030303030303030,
			      is_padded ? 0 : (unsigned)__builtin_ctzl(ones | 1UL << 56) / 8);
}

/* The same in hexadecimal. */
ALWAYS_INLINE char *columns_hexadecimal_digits(char *at, uint32_t number, bool is_padded)
{
	uint64_t fours = ((uint64_t)number << 16 | number) & 0x0000ffff0000ffff;
	uint64_t twos = (fours << 8 | fours) & 0x00ff00ff00ff00ff;
	uint64_t ones = __builtin_bswap64((twos << 4 | twos) & 0x0f0f0f0f0f0f0f0f);
	uint64_t letters = (ones + 0x0606060606060606) >> 4 & 0x0101010101010101;

	return columns_digits(at, ones + 0x3030303030303030 + letters * ('a' - '9' - 1),
			      is_padded ? 0 : (unsigned)__builtin_clz(number | 1) / 4);
}

ALWAYS_INLINE char *columns_number(char *at, uint64_t number)
{
	uint64_t high = number / NINE_DIGITS;

	if (unlikely(high >= NINE_DIGITS))
		at = columns_decimal_digits(at, (uint32_t)(high / NINE_DIGITS), false);
	if (high)
		at = columns_decimal_digits(at, (uint32_t)(high % NINE_DIGITS), high >= NINE_DIGITS);
	return COLUMNS_LITERAL(columns_decimal_digits(at, (uint32_t)(number % NINE_DIGITS), high != 0), "");
}

ALWAYS_INLINE char *columns_hexadecimal(char *at, uint64_t number)
{
	*at++ = '0';
	*at++ = 'x';
	if (number >> 32)
		at = columns_hexadecimal_digits(at, (uint32_t)(number >> 32), false);
	return COLUMNS_LITERAL(columns_hexadecimal_digits(at, (uint32_t)number, number >> 32 != 0), "");
}

ALWAYS_INLINE char *columns_flag(char *at, bool flag)
{
	*at = (char)('0' + flag);
	return COLUMNS_LITERAL(at + 1, "");
}

ALWAYS_INLINE char *columns_repeated_number(char *at, struct column *last, uint64_t number)
{
	if (unlikely(last->number != number || !last->length)) {
		last->number = number;
		last->length = (size_t)(columns_number(last->text, number) - last->text);
	}
	return columns_copy(at, last->text, last->length);
}

/* For a number that grows slowly, such as the time: all but its last eight digits repeat. */
ALWAYS_INLINE char *columns_growing_number(char *at, struct column *last, uint64_t number)
{
	if (number < NINE_DIGITS)
		return columns_number(at, number);
	at = columns_repeated_number(at, last, number / NINE_DIGITS) - 1;
	return COLUMNS_LITERAL(columns_decimal_digits(at, (uint32_t)(number % NINE_DIGITS), true), "");
}
