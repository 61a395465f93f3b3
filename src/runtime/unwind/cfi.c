#include "runtime/unwind/cfi.h"

#include "runtime/os/loader.h"
#include "runtime/unwind/debug_frame.h"

/* Pointer encodings, from the Linux Standard Base: a format in the low bits and a base in the high ones. */
enum { FORMAT_MASK = 0x0f, FORMAT_LEB = 0x01, FORMAT_SIGNED = 0x08, BASE_MASK = 0x70, BASE_HERE = 0x10 };
enum { TABLE_ENCODING = 0x3b /* 4 signed bytes, from the table's header */ };

/* DWARF 5, section 6.4.2. The last three keep their first operand in the low 6 bits. */
enum operation {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE,
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

/* Compilers stack remembered states one deep; a small limit keeps this usable on the smallest thread stacks. */
enum { MAX_REMEMBERED = 3 };

struct interpreter {
	struct cfi_row *row;
	uintptr_t location, bias;
	uint64_t code_factor, return_register;
	int64_t data_factor;
	uint8_t encoding;
	bool has_augmentation;
	unsigned remembered_count;
	struct cfi_rules initial, remembered[MAX_REMEMBERED];
};

static uintptr_t read_pointer(struct reader *reader, uint8_t encoding)
{
	static const uint8_t sizes[8] = { 8, 0, 2, 4, 8 };
	uintptr_t base = (encoding & BASE_MASK) == BASE_HERE ? (uintptr_t)reader->at : 0;
	size_t size = sizes[encoding & 7];

	if ((encoding & 7) == FORMAT_LEB)
		return base + dwarf_leb128(reader, encoding & FORMAT_SIGNED);
	if (!size) {
		reader->failed = true;
		return 0;
	}
	return base +
	       (encoding & FORMAT_SIGNED ? (uint64_t)dwarf_fixed_signed(reader, size) : dwarf_fixed(reader, size));
}

/* The frame description entry whose code starts last at or before the instruction. */
static const uint8_t *search_table(const uint8_t *header, uintptr_t instruction)
{
	struct reader reader = { header + 4, header + 24 };

	if (header[0] != 1 || header[3] != TABLE_ENCODING)
		return NULL;
	read_pointer(&reader, header[1]);
	size_t count = read_pointer(&reader, header[2]);
	const struct {
		int32_t code, entry;
	} *table = (const void *)reader.at;
	intptr_t wanted = (intptr_t)(instruction - (uintptr_t)header);

	if (reader.failed || !count || wanted < table->code)
		return NULL;
	while (count > 1) {
		size_t half = count / 2;

		table += table[half].code <= wanted ? half : 0;
		count -= half;
	}
	return header + table->entry;
}

/* Both kinds of entry start with their length. No linker writes the 64-bit form. */
static struct reader open_entry(const uint8_t *entry)
{
	struct reader reader = { entry, entry + 4 };
	uint64_t length = dwarf_fixed(&reader, 4);

	reader.end += length == UINT32_MAX ? 0 : length;
	return reader;
}

/* Reads the header of a common information entry, which leaves the reader at its instructions. */
static void read_common_entry(struct interpreter *self, struct reader *reader)
{
	dwarf_fixed(reader, 4);
	uint64_t version = dwarf_fixed(reader, 1);
	const uint8_t *letter = reader->at;

	while (dwarf_fixed(reader, 1))
		;
	if (version >= 4)
		dwarf_fixed(reader, 2);
	self->code_factor = dwarf_unsigned(reader);
	self->data_factor = dwarf_signed(reader);
	self->return_register = version == 1 ? dwarf_fixed(reader, 1) : dwarf_unsigned(reader);
	self->has_augmentation = !reader->failed && *letter == 'z';
	if (!self->has_augmentation)
		return;
	for (struct reader data = dwarf_block(reader); *++letter;) {
		if (*letter == 'R')
			self->encoding = (uint8_t)dwarf_fixed(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, (uint8_t)dwarf_fixed(&data, 1));
		else if (*letter == 'L')
			dwarf_fixed(&data, 1);
		else if (*letter == 'S')
			self->row->is_signal_frame = true;
	}
}

static uint8_t read_register(struct reader *reader)
{
	return (uint8_t)smaller(dwarf_unsigned(reader), REGISTER_COUNT);
}

static struct cfi_rule read_offset(struct interpreter *self, struct reader *reader, enum cfi_place place,
				   bool is_signed)
{
	return (struct cfi_rule){ place, 0, (int32_t)((int64_t)dwarf_leb128(reader, is_signed) * self->data_factor) };
}

static struct cfi_rule read_expression(struct interpreter *self, struct reader *reader, enum cfi_place place)
{
	struct cfi_rule rule = { place, 0, (int32_t)(reader->at - self->row->entry) };

	dwarf_block(reader);
	return rule;
}

/* The operations that give one register a new rule. Vector registers' rules are read and dropped. */
static void set_register(struct interpreter *self, struct reader *reader, enum operation operation, unsigned number)
{
	struct cfi_rule rule = { CFI_SAME };

	switch (operation) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		rule = read_offset(self, reader, CFI_AT_OFFSET, operation == CFA_OFFSET_EXTENDED_SF);
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		rule = read_offset(self, reader, CFI_IS_OFFSET, operation == CFA_VAL_OFFSET_SF);
		break;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		rule = read_expression(self, reader,
				       operation == CFA_EXPRESSION ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION);
		break;
	case CFA_REGISTER:
		rule = (struct cfi_rule){ CFI_IN_REGISTER, read_register(reader) };
		break;
	case CFA_RESTORE_EXTENDED:
		rule = self->initial.registers[number < REGISTER_COUNT ? number : 0];
		break;
	case CFA_UNDEFINED:
		rule.place = CFI_UNDEFINED;
		break;
	case CFA_SAME_VALUE:
		break;
	default:
		reader->failed = true;
	}
	if (number < REGISTER_COUNT)
		self->row->rules.registers[number] = rule;
}

static void set_cfa(struct interpreter *self, struct reader *reader, enum operation operation)
{
	struct cfi_rule *cfa = &self->row->rules.cfa;

	if (operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_SF || operation == CFA_DEF_CFA_REGISTER) {
		cfa->place = CFI_IN_REGISTER;
		cfa->number = read_register(reader);
	}
	if (operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_OFFSET)
		cfa->offset = (int32_t)dwarf_unsigned(reader);
	else if (operation != CFA_DEF_CFA_REGISTER)
		cfa->offset = (int32_t)(dwarf_signed(reader) * self->data_factor);
}

static void perform(struct interpreter *self, struct reader *reader, enum operation operation)
{
	switch (operation) {
	case CFA_NOP:
	case CFA_NEGATE_RA_STATE: /* machine_code_address() strips the signature whether or not there is one */
		break;
	case CFA_GNU_ARGS_SIZE:
		dwarf_unsigned(reader);
		break;
	case CFA_SET_LOC:
		self->location = self->bias + read_pointer(reader, self->encoding);
		break;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		self->location += self->code_factor * dwarf_fixed(reader, 1UL << (operation - CFA_ADVANCE_LOC1));
		break;
	case CFA_REMEMBER_STATE:
		reader->failed |= self->remembered_count == MAX_REMEMBERED;
		if (!reader->failed)
			self->remembered[self->remembered_count++] = self->row->rules;
		break;
	case CFA_RESTORE_STATE:
		reader->failed |= self->remembered_count == 0;
		if (!reader->failed)
			self->row->rules = self->remembered[--self->remembered_count];
		break;
	case CFA_DEF_CFA_EXPRESSION:
		self->row->rules.cfa = read_expression(self, reader, CFI_IS_EXPRESSION);
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
	case CFA_DEF_CFA_OFFSET:
	case CFA_DEF_CFA_OFFSET_SF:
		set_cfa(self, reader, operation);
		break;
	default:
		set_register(self, reader, operation, read_register(reader));
	}
}

static bool run_until(struct interpreter *self, struct reader *reader, uintptr_t instruction)
{
	while (reader->at < reader->end && !reader->failed && self->location <= instruction) {
		unsigned code = *reader->at++, packed = code & 0xc0, operand = code & 0x3f;

		if (packed == CFA_ADVANCE_LOC)
			self->location += self->code_factor * operand;
		else if (packed)
			set_register(self, reader, packed == CFA_OFFSET ? CFA_OFFSET_EXTENDED : CFA_RESTORE_EXTENDED,
				     operand);
		else
			perform(self, reader, code);
	}
	return !reader->failed;
}

static bool read_row(struct frame_entries entries, uintptr_t instruction, struct cfi_row *row)
{
	struct interpreter self = { .row = row, .bias = entries.bias };
	struct reader entry = open_entry(entries.description), common = open_entry(entries.common);

	*row = (struct cfi_row){ .entry = entries.description };
	dwarf_fixed(&entry, 4);
	read_common_entry(&self, &common);
	row->function = self.bias + read_pointer(&entry, self.encoding);
	if (instruction - row->function >= read_pointer(&entry, self.encoding & FORMAT_MASK))
		return false;
	if (self.has_augmentation)
		dwarf_block(&entry);
	if (!run_until(&self, &common, instruction))
		return false;
	self.initial = row->rules;
	self.location = row->function;
	if (!run_until(&self, &entry, instruction) || self.return_register >= REGISTER_COUNT)
		return false;
	if (self.return_register != REGISTER_RETURN) {
		struct cfi_rule rule = row->rules.registers[self.return_register];

		row->rules.registers[REGISTER_RETURN] =
			rule.place == CFI_SAME ? (struct cfi_rule){ CFI_IN_REGISTER, (uint8_t)self.return_register }
					       : rule;
	}
	return true;
}

/* In .eh_frame, an entry says how far back its common entry lies. */
static bool find_loaded_entries(const uint8_t *header, uintptr_t instruction, struct frame_entries *entries)
{
	const uint8_t *description = header ? search_table(header, instruction) : NULL;

	if (!description)
		return false;
	struct reader entry = open_entry(description);
	const uint8_t *link = entry.at;

	*entries = (struct frame_entries){ description, link - dwarf_fixed(&entry, 4) };
	return !entry.failed;
}

bool cfi_find_row(uintptr_t instruction, struct cfi_row *row)
{
	struct loaded_object found = loader_find(instruction);
	struct frame_entries entries;

	if (!found.object)
		return false;
	return (find_loaded_entries(found.frame_index, instruction, &entries) && read_row(entries, instruction, row)) ||
	       (debug_frame_find(found.object, instruction, &entries) && read_row(entries, instruction, row));
}

struct reader cfi_expression(const struct cfi_row *row, struct cfi_rule rule)
{
	/* It was read once already, so its length is known to be sound. */
	struct reader reader = { row->entry + rule.offset, row->entry + rule.offset + UINT16_MAX };

	return dwarf_block(&reader);
}
