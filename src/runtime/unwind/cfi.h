/*
 * Reads a module's call frame information (.eh_frame through its table, or else what debug_frame.h has): for one
 * instruction, where the caller's registers are. It takes no lock and allocates nothing, so it works in any state of
 * the process.
 */
#pragma once

#include "runtime/os/arch.h"
#include "runtime/unwind/dwarf.h"

enum cfi_place {
	CFI_SAME,        /* the register still holds the caller's value */
	CFI_UNDEFINED,   /* for the return address: this is the outermost frame */
	CFI_AT_OFFSET,   /* saved at the CFA plus `offset` */
	CFI_IS_OFFSET,   /* equals the CFA plus `offset` */
	CFI_IN_REGISTER, /* equals register `number` plus `offset` */
	CFI_AT_EXPRESSION,
	CFI_IS_EXPRESSION,
};

struct cfi_rule {
	uint8_t place;
	uint8_t number;
	int32_t offset; /* for an expression, where it lies relative to cfi_row.entry */
};

/* The CFA (canonical frame address) is the caller's stack pointer at the call. */
struct cfi_rules {
	struct cfi_rule cfa;
	struct cfi_rule registers[REGISTER_COUNT];
};

struct cfi_row {
	struct cfi_rules rules;
	const uint8_t *entry;
	uintptr_t function; /* where the entry's code starts */
	bool is_signal_frame;
};

/* False if no entry covers the instruction, or the entry cannot be read. */
bool cfi_find_row(uintptr_t instruction, struct cfi_row *row);

struct reader cfi_expression(const struct cfi_row *row, struct cfi_rule rule);
