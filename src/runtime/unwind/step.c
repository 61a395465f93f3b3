#include "runtime/unwind/step.h"

#include "runtime/os/loader.h"
#include "runtime/os/system.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/expression.h"

enum { MAX_GUESSED_FRAME = 1 << 20, PROBE_GRAIN = 4096 };

/* A return address may lie just past the end of its function, so the call itself is looked up. */
static uintptr_t instruction_of(const struct registers *registers)
{
	return registers->pc - !registers->interrupted;
}

struct stepper {
	const struct registers *callee;
	struct cfi_row row;
	uintptr_t cfa;
	uintptr_t readable; /* the page that was probed last */
};

static bool load(struct stepper *self, uintptr_t address, uintptr_t *value)
{
	if (address % sizeof *value ||
	    (align_down(address, PROBE_GRAIN) != self->readable && !system_can_read(address)))
		return false;
	self->readable = align_down(address, PROBE_GRAIN);
	*value = *(const any_word *)address;
	return true;
}

static bool recover(struct stepper *self, struct cfi_rule rule, uintptr_t *value)
{
	*value = self->cfa;
	switch (rule.place) {
	case CFI_AT_OFFSET:
		return load(self, self->cfa + (uintptr_t)rule.offset, value);
	case CFI_IS_OFFSET:
		*value += (uintptr_t)rule.offset;
		return true;
	case CFI_IN_REGISTER:
		if (rule.number >= REGISTER_COUNT || !(self->callee->known >> rule.number & 1))
			return false;
		*value = self->callee->value[rule.number] + (uintptr_t)rule.offset;
		return true;
	case CFI_AT_EXPRESSION:
	case CFI_IS_EXPRESSION:
		return expression_evaluate(cfi_expression(&self->row, rule), self->callee, value) &&
		       (rule.place == CFI_IS_EXPRESSION || load(self, *value, value));
	default:
		return false;
	}
}

bool step_trusts_frame_pointer(uintptr_t sp, uintptr_t fp)
{
	return fp - sp < MAX_GUESSED_FRAME && fp % sizeof fp == 0 && system_can_read(fp) && system_can_read(fp + 8) &&
	       loader_find(machine_code_address(((const any_word *)fp)[1])).object;
}

static bool follow_frame_pointer(struct registers *registers)
{
	uintptr_t fp = registers->value[REGISTER_FP];

	if (!(registers->known >> REGISTER_FP & 1) || !loader_find(instruction_of(registers)).object ||
	    !step_trusts_frame_pointer(registers->value[REGISTER_SP], fp))
		return false;
	registers->pc = machine_code_address(((const any_word *)fp)[1]);
	registers->value[REGISTER_FP] = ((const any_word *)fp)[0];
	registers->value[REGISTER_SP] = fp + 16;
	registers->known = 1U << REGISTER_FP | 1U << REGISTER_SP;
	registers->interrupted = false;
	return true;
}

bool step_to_caller(struct registers *registers)
{
	const ucontext_t *context = arch_signal_frame(registers);
	struct stepper self = { .callee = registers, .readable = UINTPTR_MAX };
	struct registers caller = *registers;
	uintptr_t cfa = 0;

	if (context) {
		arch_registers_of_context(context, registers);
		return true;
	}
	if (!cfi_find_row(instruction_of(registers), &self.row))
		return follow_frame_pointer(registers);
	if (!recover(&self, self.row.rules.cfa, &cfa))
		return false;
	self.cfa = caller.value[REGISTER_SP] = cfa;
	for (unsigned i = 0; i < REGISTER_COUNT; i++) {
		struct cfi_rule rule = self.row.rules.registers[i];

		if (rule.place != CFI_SAME)
			caller.known = (caller.known & ~(1U << i)) | (uint32_t)recover(&self, rule, &caller.value[i])
									     << i;
	}
	caller.pc = machine_code_address(caller.value[REGISTER_RETURN]);
	caller.interrupted = self.row.is_signal_frame;
	if (!(caller.known >> REGISTER_RETURN & 1) || !caller.pc ||
	    (caller.pc == registers->pc && cfa == registers->value[REGISTER_SP]))
		return false;
	if (!caller.interrupted)
		caller.known &= CALLEE_SAVED_REGISTERS | 1U << REGISTER_SP;
	*registers = caller;
	return true;
}

uintptr_t step_function(const struct registers *registers)
{
	struct cfi_row row;

	return cfi_find_row(instruction_of(registers), &row) ? row.function : 0;
}
