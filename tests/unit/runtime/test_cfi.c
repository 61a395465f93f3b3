/* The bytes and the rules expected of them follow DWARF 5 (sections 2.5, 6.4, 7.7 and 7.24) and the LSB's .eh_frame. */
#include "runtime/os/loader.h"
#include "runtime/os/system.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/debug_frame.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/step.h"

#include <check.h>
#include <dlfcn.h>
#include <string.h>

Suite *unit_suite(void);

enum {
	NOP = 0x00,
	SET_LOC = 0x01,
	ADVANCE_LOC1 = 0x02,
	ADVANCE_LOC2 = 0x03,
	ADVANCE_LOC4 = 0x04,
	OFFSET_EXTENDED = 0x05,
	RESTORE_EXTENDED = 0x06,
	UNDEFINED = 0x07,
	SAME_VALUE = 0x08,
	REGISTER = 0x09,
	REMEMBER_STATE = 0x0a,
	RESTORE_STATE = 0x0b,
	DEF_CFA = 0x0c,
	DEF_CFA_REGISTER = 0x0d,
	DEF_CFA_OFFSET = 0x0e,
	DEF_CFA_EXPRESSION = 0x0f,
	EXPRESSION = 0x10,
	OFFSET_EXTENDED_SF = 0x11,
	DEF_CFA_SF = 0x12,
	DEF_CFA_OFFSET_SF = 0x13,
	VAL_OFFSET = 0x14,
	VAL_OFFSET_SF = 0x15,
	VAL_EXPRESSION = 0x16,
	NEGATE_RA_STATE = 0x2d,
	GNU_ARGS_SIZE = 0x2e,
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

enum { DEREF = 0x06, PLUS_UCONST = 0x23, DUP = 0x12, LIT0 = 0x30, BREG0 = 0x70 };
enum { UDATA4 = 0x03, PCREL_SDATA4 = 0x1b, DATAREL_SDATA4 = 0x3b };
enum { SP = REGISTER_SP, FP = REGISTER_FP, RA = REGISTER_RETURN, SCRATCH = 1 };
enum { CODE_DISTANCE = 0x100000, FUNCTION_SIZE = 0x20000, FUNCTION_SPACING = 0x30000, MAX_FUNCTIONS = 8 };

struct bytes {
	size_t size;
	uint8_t data[32];
};

/* clang-format off */
#define BYTES(...) { sizeof((uint8_t[]){ __VA_ARGS__ }), { __VA_ARGS__ } }
/* clang-format on */
#define CODE(...) ((struct bytes)BYTES(__VA_ARGS__))

/* As just after a call on x86-64: the CFA is sp + 8, and the return address lies below it. */
#define INITIAL_RULES DEF_CFA, SP, 8, OFFSET | RA, 1
/* The version, the augmentation, the code factor 1, the data factor -8, the return column, the augmentation's data. */
#define USUAL_CIE 1, 'z', 'R', 0, 1, 0x78, RA, 1, PCREL_SDATA4, INITIAL_RULES

/* The one module that the loader knows: .eh_frame_hdr, then .eh_frame. Its code is only ever an address. */
static struct module_image {
	uint8_t version, frame_encoding, count_encoding, table_encoding;
	uint32_t frame, count;
	struct {
		int32_t code, entry;
	} table[MAX_FUNCTIONS];
	uint8_t entries[1024];
} image;
static uint8_t *cursor, *last_cie;
static struct frame_entries debug_entries;
static uintptr_t stack[8];

static uintptr_t function(unsigned number)
{
	return (uintptr_t)&image + CODE_DISTANCE + (uintptr_t)number * FUNCTION_SPACING;
}

struct loaded_object loader_find(uintptr_t address)
{
	static const struct link_map object;
	struct range range = { (uintptr_t)&image, function(MAX_FUNCTIONS) };

	return (struct loaded_object){ range_holds(range, address) ? &object : NULL, range, &image };
}

bool debug_frame_find(const struct link_map *object, uintptr_t instruction, struct frame_entries *entries)
{
	(void)object, (void)instruction;
	*entries = debug_entries;
	return entries->description;
}

bool system_can_read(uintptr_t address)
{
	return address - (uintptr_t)stack < sizeof stack;
}

const ucontext_t *arch_signal_frame(const struct registers *registers)
{
	(void)registers;
	return NULL;
}

void arch_registers_of_context(const ucontext_t *context, struct registers *registers)
{
	(void)context, (void)registers;
	ck_abort_msg("there is no signal context");
}

static void start_image(void)
{
	image = (struct module_image){ 1, UDATA4, UDATA4, DATAREL_SDATA4 };
	cursor = image.entries;
	debug_entries = (struct frame_entries){ 0 };
}

static void put(const void *data, size_t size)
{
	memcpy(cursor, data, size);
	cursor += size;
}

static void put32(uintptr_t value)
{
	put(&(uint32_t){ (uint32_t)value }, 4);
}

static void add_cie(struct bytes body)
{
	last_cie = cursor;
	put32(4 + body.size);
	put32(0);
	put(body.data, body.size);
}

/* Describes the next function, under the last CIE. Returns where the entry starts. */
static uint8_t *add_fde(struct bytes augmentation, struct bytes program)
{
	uintptr_t start = function(image.count);
	uint8_t *entry = cursor;

	image.table[image.count].code = (int32_t)(start - (uintptr_t)&image);
	image.table[image.count++].entry = (int32_t)((uintptr_t)entry - (uintptr_t)&image);
	put32(12 + augmentation.size + program.size);
	put32((uintptr_t)(cursor - last_cie));
	put32(start - (uintptr_t)cursor);
	put32(FUNCTION_SIZE);
	put(augmentation.data, augmentation.size);
	put(program.data, program.size);
	return entry;
}

static uint8_t *describe(struct bytes program)
{
	add_cie(CODE(USUAL_CIE));
	return add_fde(CODE(0), program);
}

static struct cfi_row row_at(uintptr_t offset)
{
	struct cfi_row row;

	ck_assert(cfi_find_row(function(0) + offset, &row));
	return row;
}

static bool has_row(uintptr_t instruction)
{
	return cfi_find_row(instruction, &(struct cfi_row){ 0 });
}

static void assert_rule(struct cfi_rule rule, struct cfi_rule expected)
{
	ck_assert_int_eq(rule.place, expected.place);
	ck_assert_int_eq(rule.number, expected.number);
	ck_assert_int_eq(rule.offset, expected.offset);
}

static const struct {
	struct bytes program;
	uint8_t number;
	int32_t offset;
} cfa_cases[] = {
	{ BYTES(NOP), SP, 8 },
	{ BYTES(DEF_CFA, FP, 16), FP, 16 },
	{ BYTES(DEF_CFA_SF, FP, 0x7c), FP, 32 },
	{ BYTES(DEF_CFA_REGISTER, FP), FP, 8 },
	{ BYTES(DEF_CFA_OFFSET, 0x40), SP, 64 },
	{ BYTES(DEF_CFA_OFFSET, 0xb9, 0x64), SP, 12857 },
	{ BYTES(DEF_CFA_OFFSET_SF, 0x80, 0x7f), SP, 1024 },
	{ BYTES(GNU_ARGS_SIZE, 0x90, 1, NEGATE_RA_STATE, DEF_CFA_OFFSET, 24), SP, 24 },
	/* The rules of a register that is not tracked are stepped over. */
	{ BYTES(OFFSET_EXTENDED, 72, 2, EXPRESSION, 72, 1, LIT0, RESTORE_EXTENDED, 72, DEF_CFA_OFFSET, 24), SP, 24 },
};

START_TEST(defines_the_cfa)
{
	describe(cfa_cases[_i].program);
	struct cfi_row row = row_at(0);

	assert_rule(row.rules.cfa, (struct cfi_rule){ CFI_IN_REGISTER, cfa_cases[_i].number, cfa_cases[_i].offset });
	ck_assert(!row.is_signal_frame);
}
END_TEST

static const struct {
	struct bytes program;
	unsigned column;
	struct cfi_rule rule;
} register_cases[] = {
	{ BYTES(OFFSET | FP, 2), FP, { CFI_AT_OFFSET, 0, -16 } },
	{ BYTES(OFFSET_EXTENDED, FP, 0x40), FP, { CFI_AT_OFFSET, 0, -512 } },
	{ BYTES(OFFSET_EXTENDED_SF, FP, 0x7e), FP, { CFI_AT_OFFSET, 0, 16 } },
	{ BYTES(VAL_OFFSET, FP, 0x40), FP, { CFI_IS_OFFSET, 0, -512 } },
	{ BYTES(VAL_OFFSET_SF, FP, 0x7f), FP, { CFI_IS_OFFSET, 0, 8 } },
	{ BYTES(REGISTER, RA, SCRATCH), RA, { CFI_IN_REGISTER, SCRATCH } },
	{ BYTES(UNDEFINED, RA), RA, { CFI_UNDEFINED } },
	{ BYTES(SAME_VALUE, RA), RA, { CFI_SAME } },
	{ BYTES(OFFSET | FP, 2, RESTORE | FP), FP, { CFI_SAME } },
	{ BYTES(OFFSET | RA, 5, RESTORE | RA), RA, { CFI_AT_OFFSET, 0, -8 } },
	{ BYTES(UNDEFINED, RA, RESTORE_EXTENDED, RA), RA, { CFI_AT_OFFSET, 0, -8 } },
	/* Register 256 must not pass for register 0. */
	{ BYTES(OFFSET_EXTENDED, 0x80, 2, 3), 0, { CFI_SAME } },
};

START_TEST(gives_one_register_its_rule)
{
	struct cfi_rule expected[REGISTER_COUNT] = { [RA] = { CFI_AT_OFFSET, 0, -8 } };

	describe(register_cases[_i].program);
	expected[register_cases[_i].column] = register_cases[_i].rule;
	struct cfi_row row = row_at(0);

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		assert_rule(row.rules.registers[i], expected[i]);
}
END_TEST

static const struct {
	uint8_t factor;
	struct bytes program;
	uintptr_t location;
} advance_cases[] = {
	{ 1, BYTES(ADVANCE_LOC | 63, DEF_CFA_OFFSET, 16), 63 },
	{ 4, BYTES(ADVANCE_LOC | 3, DEF_CFA_OFFSET, 16), 12 },
	{ 4, BYTES(ADVANCE_LOC1, 200, DEF_CFA_OFFSET, 16), 800 },
	{ 1, BYTES(ADVANCE_LOC2, 0x34, 0x92, DEF_CFA_OFFSET, 16), 0x9234 },
	{ 1, BYTES(ADVANCE_LOC4, 0x45, 0x23, 1, 0, DEF_CFA_OFFSET, 16), 0x12345 },
	{ 2, BYTES(ADVANCE_LOC | 1, ADVANCE_LOC1, 2, ADVANCE_LOC2, 3, 0, DEF_CFA_OFFSET, 16), 12 },
};

START_TEST(a_row_starts_exactly_at_its_location)
{
	add_cie(CODE(1, 'z', 'R', 0, advance_cases[_i].factor, 0x78, RA, 1, PCREL_SDATA4, INITIAL_RULES));
	add_fde(CODE(0), advance_cases[_i].program);
	ck_assert_int_eq(row_at(advance_cases[_i].location - 1).rules.cfa.offset, 8);
	ck_assert_int_eq(row_at(advance_cases[_i].location).rules.cfa.offset, 16);
	ck_assert_int_eq(row_at(FUNCTION_SIZE - 1).rules.cfa.offset, 16);
}
END_TEST

START_TEST(remembered_states_nest)
{
	static const int32_t cfa_offsets[] = { 16, 32, 48, 32, 16 }, fp_offsets[] = { 0, -16, -24, -16, 0 };

	describe(CODE(DEF_CFA_OFFSET, 16, ADVANCE_LOC | 1, REMEMBER_STATE, DEF_CFA_OFFSET, 32, OFFSET | FP, 2,
		      ADVANCE_LOC | 1, REMEMBER_STATE, DEF_CFA_OFFSET, 48, OFFSET | FP, 3, ADVANCE_LOC | 1,
		      RESTORE_STATE, ADVANCE_LOC | 1, RESTORE_STATE));
	for (size_t i = 0; i < COUNT_OF(cfa_offsets); i++) {
		ck_assert_int_eq(row_at(i).rules.cfa.offset, cfa_offsets[i]);
		assert_rule(row_at(i).rules.registers[FP],
			    (struct cfi_rule){ fp_offsets[i] ? CFI_AT_OFFSET : CFI_SAME, 0, fp_offsets[i] });
	}
}
END_TEST

static const struct {
	struct bytes cie, fde_augmentation;
	bool is_signal_frame;
} cie_cases[] = {
	{ BYTES(1, 'z', 'R', 'S', 0, 1, 0x78, RA, 1, PCREL_SDATA4, INITIAL_RULES), BYTES(0), true },
	/* As for C++: a personality routine, and a handler table whose address must not be taken for instructions. */
	{ BYTES(1, 'z', 'P', 'L', 'R', 0, 1, 0x78, RA, 7, 0x9b, 1, 2, 3, 4, UDATA4, PCREL_SDATA4, INITIAL_RULES),
	  BYTES(4, 0x3f, 0x3f, 0x3f, 0x3f) },
	/* From version 3 the return column is a LEB128, and version 4 adds the address and segment sizes. */
	{ BYTES(3, 'z', 'R', 0, 1, 0x78, 0x80 | RA, 0, 1, PCREL_SDATA4, INITIAL_RULES), BYTES(0) },
	{ BYTES(4, 'z', 'R', 0, 8, 0, 1, 0x78, RA, 1, PCREL_SDATA4, INITIAL_RULES), BYTES(0) },
};

START_TEST(reads_each_form_of_cie)
{
	add_cie(cie_cases[_i].cie);
	add_fde(cie_cases[_i].fde_augmentation, CODE(DEF_CFA_OFFSET, 16));
	struct cfi_row row = row_at(0);

	ck_assert_uint_eq(row.function, function(0));
	ck_assert_int_eq(row.is_signal_frame, cie_cases[_i].is_signal_frame);
	assert_rule(row.rules.cfa, (struct cfi_rule){ CFI_IN_REGISTER, SP, 16 });
	assert_rule(row.rules.registers[RA], (struct cfi_rule){ CFI_AT_OFFSET, 0, -8 });
}
END_TEST

START_TEST(follows_another_return_column)
{
	add_cie(CODE(1, 'z', 'R', 0, 1, 0x78, SCRATCH, 1, PCREL_SDATA4, DEF_CFA, SP, 0));
	add_fde(CODE(0), CODE(ADVANCE_LOC | 4, OFFSET | SCRATCH, 3));
	assert_rule(row_at(0).rules.registers[RA], (struct cfi_rule){ CFI_IN_REGISTER, SCRATCH });
	assert_rule(row_at(4).rules.registers[RA], (struct cfi_rule){ CFI_AT_OFFSET, 0, -24 });
}
END_TEST

START_TEST(finds_each_function_and_nothing_between)
{
	struct cfi_row row;

	for (int i = 0; i < _i; i++)
		describe(CODE(NOP));
	for (unsigned i = 0; i < image.count; i++) {
		ck_assert(!has_row(function(i) - 1));
		ck_assert(has_row(function(i)));
		ck_assert(cfi_find_row(function(i) + FUNCTION_SIZE - 1, &row));
		ck_assert_uint_eq(row.function, function(i));
		ck_assert(!has_row(function(i) + FUNCTION_SIZE));
	}
	ck_assert(!has_row(function(image.count)));
}
END_TEST

/* Without an augmentation, addresses have 8 bytes and are those of the file. */
START_TEST(falls_back_on_debug_frame)
{
	static const uint64_t bounds[] = { 0x1000, 0x40 };
	struct bytes program = BYTES(SET_LOC, 0x20, 0x10, 0, 0, 0, 0, 0, 0, DEF_CFA_OFFSET, 16);

	add_cie(CODE(1, 0, 1, 0x78, RA, INITIAL_RULES));
	debug_entries = (struct frame_entries){ cursor, last_cie, function(0) - bounds[0] };
	put32(4 + sizeof bounds + program.size);
	put32(0);
	put(bounds, sizeof bounds);
	put(program.data, program.size);
	ck_assert_uint_eq(row_at(0).function, function(0));
	ck_assert_int_eq(row_at(0x1f).rules.cfa.offset, 8);
	ck_assert_int_eq(row_at(0x20).rules.cfa.offset, 16);
	ck_assert(!has_row(function(0) + 0x40));
}
END_TEST

static const struct bytes bad_programs[] = {
	BYTES(0x17, 0, 0),
	BYTES(RESTORE_STATE),
	BYTES(REMEMBER_STATE, REMEMBER_STATE, REMEMBER_STATE, REMEMBER_STATE),
	BYTES(DEF_CFA, SP),
	BYTES(DEF_CFA_EXPRESSION, 3, BREG0 + SP, 32),
	BYTES(DEF_CFA_OFFSET, 0x80),
	BYTES(OFFSET | FP),
	BYTES(REGISTER, FP),
	BYTES(ADVANCE_LOC4, 0, 0, 0),
	BYTES(SET_LOC, 0),
	BYTES(DEF_CFA_EXPRESSION),
};

START_TEST(refuses_a_bad_program)
{
	describe(bad_programs[_i]);
	ck_assert(!has_row(function(0)));
}
END_TEST

static const struct bytes bad_cies[] = {
	BYTES(1, 'z', 'R'),
	BYTES(1, 'z', 'R', 0, 1, 0x78),
	BYTES(1, 'z', 'R', 0, 1, 0x78, REGISTER_COUNT, 1, PCREL_SDATA4, INITIAL_RULES),
	BYTES(1, 'z', 'R', 0, 1, 0x78, RA, 1, 0x17 /* no such format */, INITIAL_RULES),
	BYTES(USUAL_CIE, DEF_CFA),
};

START_TEST(refuses_a_bad_cie)
{
	add_cie(bad_cies[_i]);
	add_fde(CODE(0), CODE(NOP));
	ck_assert(!has_row(function(0)));
}
END_TEST

START_TEST(refuses_an_fde_that_ends_in_its_header)
{
	uint8_t *length = describe(CODE(NOP));

	for (*length = 0; *length < 13; ++*length)
		ck_assert(!has_row(function(0)));
	ck_assert(has_row(function(0)));
	memset(length, 0xff, 4);
	ck_assert(!has_row(function(0)));
}
END_TEST

START_TEST(refuses_an_unknown_table)
{
	uint8_t *fields[] = { &image.version, &image.count_encoding, &image.table_encoding };

	describe(CODE(NOP));
	*fields[_i] = 0xff;
	ck_assert(!has_row(function(0)));
}
END_TEST

static bool evaluate(struct bytes code, uintptr_t *value)
{
	struct registers registers = { .known = 1U << FP, .value[FP] = (uintptr_t)&stack[2] };

	stack[1] = 111;
	stack[3] = 333;
	*value = 100;
	return expression_evaluate((struct reader){ code.data, code.data + code.size }, &registers, value);
}

static const struct {
	struct bytes code;
	intptr_t value;
} expression_cases[] = {
	{ BYTES(0x96), 100 },                                       /* nop */
	{ BYTES(LIT0 + 31), 31 },                                   /* lit31 */
	{ BYTES(0x08, 0xfe), 254 },                                 /* const1u */
	{ BYTES(0x09, 0xfe), -2 },                                  /* const1s */
	{ BYTES(0x0a, 0, 0x80), 32768 },                            /* const2u */
	{ BYTES(0x0b, 0, 0x80), -32768 },                           /* const2s */
	{ BYTES(0x0c, 0, 0, 0, 0x80), 0x80000000 },                 /* const4u */
	{ BYTES(0x0d, 0, 0, 0, 0x80), INT32_MIN },                  /* const4s */
	{ BYTES(0x0e, 1, 2, 3, 4, 5, 6, 7, 8), 0x807060504030201 }, /* const8u */
	{ BYTES(0x0f, 0, 0, 0, 0, 0, 0, 0, 0x80), INT64_MIN },      /* const8s */
	{ BYTES(0x10, 0xb9, 0x64), 12857 },                         /* constu */
	{ BYTES(0x11, 0xff, 0x7e), -129 },                          /* consts */
	{ BYTES(LIT0 + 1, 0x13), 100 },                             /* drop */
	{ BYTES(LIT0 + 12, 0x1a), 4 },                              /* and */
	{ BYTES(LIT0 + 12, 0x1c), 88 },                             /* minus */
	{ BYTES(LIT0 + 12, 0x1e), 1200 },                           /* mul */
	{ BYTES(LIT0 + 12, 0x21), 108 },                            /* or */
	{ BYTES(DUP, 0x22), 200 },                                  /* plus */
	{ BYTES(LIT0 + 3, 0x24), 800 },                             /* shl */
	{ BYTES(0x09, 0xff, 0x08, 60, 0x25), 15 },                  /* shr shifts in zeros */
	{ BYTES(DUP, 0x2a), 1 },                                    /* ge */
	{ BYTES(0x09, 0xff, LIT0, 0x2a), 0 },                       /* ge is signed */
	{ BYTES(PLUS_UCONST, 0x40), 164 },
	{ BYTES(BREG0 + FP, 8, DEREF), 333 },
	{ BYTES(BREG0 + FP, 0x78, DEREF), 111 },
};

START_TEST(evaluates_an_expression)
{
	uintptr_t value;

	ck_assert(evaluate(expression_cases[_i].code, &value));
	ck_assert_int_eq((intptr_t)value, expression_cases[_i].value);
}
END_TEST

static const struct bytes bad_expressions[] = {
	BYTES(LIT0, 0xff),    /* unknown */
	BYTES(0x22),          /* plus, with one operand */
	BYTES(0x0c, 1, 2, 3), /* const4u, cut short */
	BYTES(PLUS_UCONST, 0x80),
	BYTES(BREG0 + FP),
	BYTES(BREG0 + SCRATCH, 0),
	BYTES(LIT0, DEREF),
	BYTES(LIT0 + 8, DEREF),
	BYTES(DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP, DUP),
};

START_TEST(refuses_a_bad_expression)
{
	ck_assert(!evaluate(bad_expressions[_i], &(uintptr_t){ 0 }));
}
END_TEST

/* A frame of the first function, which has a frame record at stack[2] that leads to the second. */
static struct registers callee(void)
{
	stack[2] = 0xf00;
	stack[3] = function(1) + 4;
	return (struct registers){ .pc = function(0) + 4,
				   .known = 1U << SP | 1U << FP | 1U << SCRATCH,
				   .value = { [SP] = (uintptr_t)stack, [FP] = (uintptr_t)&stack[2] } };
}

static void assert_is_caller(struct registers registers)
{
	ck_assert_uint_eq(registers.pc, function(1) + 4);
	ck_assert_uint_eq(registers.value[SP], (uintptr_t)&stack[4]);
	ck_assert_uint_eq(registers.value[FP], 0xf00);
}

/* Different ways to say the same of that frame. A register's expression starts with the CFA on its stack. */
static const struct bytes frame_programs[] = {
	BYTES(DEF_CFA_OFFSET, 32, OFFSET | FP, 2),
	BYTES(DEF_CFA, FP, 16, OFFSET | FP, 2),
	BYTES(DEF_CFA_EXPRESSION, 2, BREG0 + SP, 32, EXPRESSION, FP, 2, BREG0 + FP, 0),
	BYTES(DEF_CFA_OFFSET, 32, VAL_EXPRESSION, FP, 3, LIT0 + 16, 0x1c /* minus */, DEREF),
	BYTES(DEF_CFA, FP, 0, VAL_OFFSET_SF, SP, 0x7e, OFFSET | FP, 0, OFFSET_EXTENDED_SF, RA, 0x7f),
	/* The row that starts at the return address is not that of the call. */
	BYTES(DEF_CFA_OFFSET, 32, OFFSET | FP, 2, ADVANCE_LOC | 4, UNDEFINED, RA),
};

START_TEST(steps_to_the_caller)
{
	struct registers registers = callee();

	describe(frame_programs[_i]);
	ck_assert_uint_eq(step_function(&registers), function(0));
	ck_assert(step_to_caller(&registers));
	assert_is_caller(registers);
	ck_assert_uint_eq(registers.known, 1U << SP | 1U << FP);
	ck_assert(!registers.interrupted);
}
END_TEST

START_TEST(steps_by_the_frame_pointer_without_cfi)
{
	struct registers registers = callee();

	ck_assert(step_to_caller(&registers));
	assert_is_caller(registers);
	registers = callee();
	stack[3] = function(MAX_FUNCTIONS);
	ck_assert(!step_to_caller(&registers));
}
END_TEST

START_TEST(a_signal_frame_leads_to_an_interrupted_instruction)
{
	struct registers registers = callee();

	add_cie(CODE(1, 'z', 'R', 'S', 0, 1, 0x78, RA, 1, PCREL_SDATA4, INITIAL_RULES));
	add_fde(CODE(0), frame_programs[0]);
	describe(CODE(UNDEFINED, RA, ADVANCE_LOC | 4, RESTORE | RA));
	stack[4] = function(2);
	ck_assert(step_to_caller(&registers));
	assert_is_caller(registers);
	ck_assert(registers.interrupted);
	ck_assert(registers.known & 1U << SCRATCH);
	ck_assert(step_to_caller(&registers));
	ck_assert_uint_eq(registers.pc, function(2));
	ck_assert(!registers.interrupted);
}
END_TEST

static const struct bytes last_frames[] = {
	BYTES(DEF_CFA_OFFSET, 32, UNDEFINED, RA),
	BYTES(DEF_CFA_OFFSET, 8),       /* the return address is 0 */
	BYTES(DEF_CFA_OFFSET, 28),      /* is not aligned */
	BYTES(DEF_CFA_OFFSET, 0x80, 1), /* cannot be read */
	BYTES(DEF_CFA, 2, 32),          /* the register's value is not known */
	BYTES(DEF_CFA, 72, 32),         /* is not tracked */
};

START_TEST(stops_where_there_is_no_caller)
{
	struct registers registers = callee();

	describe(last_frames[_i]);
	ck_assert(!step_to_caller(&registers));
	ck_assert_uint_eq(registers.pc, function(0) + 4);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("cfi");
	TCase *tests = tcase_create("cfi");

	tcase_add_checked_fixture(tests, start_image, NULL);
	tcase_add_loop_test(tests, defines_the_cfa, 0, COUNT_OF(cfa_cases));
	tcase_add_loop_test(tests, gives_one_register_its_rule, 0, COUNT_OF(register_cases));
	tcase_add_loop_test(tests, a_row_starts_exactly_at_its_location, 0, COUNT_OF(advance_cases));
	tcase_add_test(tests, remembered_states_nest);
	tcase_add_loop_test(tests, reads_each_form_of_cie, 0, COUNT_OF(cie_cases));
	tcase_add_test(tests, follows_another_return_column);
	tcase_add_loop_test(tests, finds_each_function_and_nothing_between, 0, MAX_FUNCTIONS + 1);
	tcase_add_test(tests, falls_back_on_debug_frame);
	tcase_add_loop_test(tests, refuses_a_bad_program, 0, COUNT_OF(bad_programs));
	tcase_add_loop_test(tests, refuses_a_bad_cie, 0, COUNT_OF(bad_cies));
	tcase_add_test(tests, refuses_an_fde_that_ends_in_its_header);
	tcase_add_loop_test(tests, refuses_an_unknown_table, 0, 3);
	tcase_add_loop_test(tests, evaluates_an_expression, 0, COUNT_OF(expression_cases));
	tcase_add_loop_test(tests, refuses_a_bad_expression, 0, COUNT_OF(bad_expressions));
	tcase_add_loop_test(tests, steps_to_the_caller, 0, COUNT_OF(frame_programs));
	tcase_add_test(tests, steps_by_the_frame_pointer_without_cfi);
	tcase_add_test(tests, a_signal_frame_leads_to_an_interrupted_instruction);
	tcase_add_loop_test(tests, stops_where_there_is_no_caller, 0, COUNT_OF(last_frames));
	suite_add_tcase(suite, tests);
	return suite;
}
