#include "runtime/unwind/python/code.h"

#include "runtime/base/lock.h"
#include "runtime/unwind/dwarf.h"

enum { STRING_IS_COMPACT = 1 << 5, STRING_IS_ASCII = 1 << 6, INSTRUCTION_SIZE = 2, MOST_COPIES = 1 << 14 };

/* The forms of an entry in a location table, from 3.11 on. Those below ONE_LINE stay on the same line. */
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };

static void add_byte(struct text *text, uint32_t byte)
{
	text_add_bytes(text, &(char){ (char)byte }, 1);
}

static void add_utf8(struct text *text, uint32_t letter)
{
	static const uint8_t candidates[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);

	add_byte(text, candidates[more] | letter >> 6 * more);
	while (more--)
		add_byte(text, 0x80 | (letter >> 6 * more & 0x3f));
}

void python_code_add_string(struct text *text, const struct python_layout *layout, uintptr_t string)
{
	/* Free-threaded builds from 3.14 on give the first field a whole byte, in place of two bits. */
	uint8_t state =
		(uint8_t)(python_field(string, python_header(layout) + STRING_STATE) >> (layout->code_copies ? 6 : 0));
	size_t width = state >> 2 & 7;
	const uint8_t *start =
		(const uint8_t *)string + (state & STRING_IS_ASCII ? layout->ascii_text : layout->compact_text);
	struct reader letters = { start, start + width * python_field(string, python_header(layout) + OBJECT_LENGTH) };

	if (!(state & STRING_IS_COMPACT))
		return text_add(text, "?");
	if (state & STRING_IS_ASCII)
		return text_add(text, (const char *)start);
	while (letters.at < letters.end && !text->cut) {
		uint32_t letter = (uint32_t)dwarf_fixed(&letters, width);

		/* A file name that is not UTF-8 keeps its bytes as lone surrogates. */
		if (letter >= 0xdc80 && letter <= 0xdcff)
			add_byte(text, letter);
		else
			add_utf8(text, letter ? letter : '?');
	}
}

/* 3.10: pairs of a length in bytes and a change of line. */
static int line_in_pairs(struct reader table, int line, int64_t offset)
{
	while (offset >= 0 && table.at < table.end) {
		offset -= (int64_t)dwarf_fixed(&table, 1);
		int change = (int)dwarf_fixed_signed(&table, 1);

		line += change == INT8_MIN ? 0 : change;
	}
	return line;
}

static int read_line_change(struct reader *table)
{
	uint64_t value = 0, byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = dwarf_fixed(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Only an entry's first byte has its top bit set; it holds the form and the number of instructions, less one. */
static int line_in_locations(struct reader table, int line, int64_t offset)
{
	while (offset >= 0 && table.at < table.end) {
		unsigned first = *table.at++, form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		offset -= (int64_t)((first & 7) + 1) * INSTRUCTION_SIZE;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_line_change(&table);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			line += (int)form - FORM_ONE_LINE;
	}
	return line;
}

/* A thread of a free-threaded build may run its own copy of the instructions. The copies follow their number. */
static int64_t offset_of(const struct python_layout *layout, uintptr_t code, uintptr_t position)
{
	uintptr_t copies = layout->code_copies ? python_field(code, layout->code_copies) : 0;
	size_t size = python_field(code, python_header(layout) + OBJECT_LENGTH) * INSTRUCTION_SIZE;

	for (size_t i = 1; copies && i <= smaller(python_field(copies, 0), MOST_COPIES); i++)
		if (position - python_field(copies + i * sizeof copies, 0) < size)
			return (int64_t)(position - python_field(copies + i * sizeof copies, 0));
	return (int64_t)(position - code) - layout->code_instructions;
}

frame_id python_code_frame(const struct python_layout *layout, uintptr_t code, uintptr_t position)
{
	static char name_buffer[512], file_buffer[4096] BULKY; /* guarded by the lock */
	uintptr_t lines = python_field(code, layout->code_lines);
	const uint8_t *entries = (const uint8_t *)lines + python_header(layout) + BYTES_DATA;
	struct reader table = { entries, entries + python_field(lines, python_header(layout) + OBJECT_LENGTH) };
	int line = (int)python_field(code, layout->code_first_line);

	if (layout->code_instructions)
		line = line_in_locations(table, line, offset_of(layout, code, position));
	else
		line = line_in_pairs(table, line, (int64_t)(int)position * INSTRUCTION_SIZE);
	if (line <= 0 && python_field(code, layout->code_name) == python_field(code, layout->code_file))
		return 0;
	lock_acquire();
	struct text name = TEXT_OVER(name_buffer), file = TEXT_OVER(file_buffer);

	python_code_add_string(&name, layout, python_field(code, layout->code_name));
	python_code_add_string(&file, layout, python_field(code, layout->code_file));
	frame_id frame = frames_of_script((struct script){ name_buffer, file_buffer, line > 0 ? (uint32_t)line : 0 });

	lock_release();
	return frame;
}
