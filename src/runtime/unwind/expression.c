#include "runtime/unwind/expression.h"

#include "runtime/os/system.h"

/* DWARF 5, section 7.7.1. */
enum {
	OP_CONST1U = 0x08,
	OP_CONST8S = 0x0f,
	OP_CONSTU = 0x10,
	OP_CONSTS = 0x11,
	OP_DUP = 0x12,
	OP_DROP = 0x13,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_OR = 0x21,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST = 0x23,
	OP_SHL = 0x24,
	OP_SHR = 0x25,
	OP_GE = 0x2a,
	OP_LIT0 = 0x30,
	OP_NOP = 0x96,
};

enum { STACK_SIZE = 16 };

static bool combine(unsigned operation, uintptr_t *left, uintptr_t right)
{
	switch (operation) {
	case OP_AND:
		*left &= right;
		break;
	case OP_MINUS:
		*left -= right;
		break;
	case OP_MUL:
		*left *= right;
		break;
	case OP_OR:
		*left |= right;
		break;
	case OP_PLUS:
		*left += right;
		break;
	case OP_SHL:
		*left <<= right & 63;
		break;
	case OP_SHR:
		*left >>= right & 63;
		break;
	case OP_GE:
		*left = (intptr_t)*left >= (intptr_t)right;
		break;
	default:
		return operation == OP_DROP;
	}
	return true;
}

/* False if the operation is not one that pushes a value. */
static bool produce(unsigned operation, struct reader *code, const struct registers *registers, uintptr_t *value)
{
	unsigned number = operation - OP_BREG0;

	if (operation - OP_LIT0 < 32) {
		*value = operation - OP_LIT0;
	} else if (number < REGISTER_COUNT && registers->known >> number & 1) {
		*value = registers->value[number] + (uintptr_t)dwarf_signed(code);
	} else if (operation >= OP_CONST1U && operation <= OP_CONST8S) {
		size_t size = 1UL << (operation - OP_CONST1U) / 2;

		*value = operation & 1 ? (uintptr_t)dwarf_fixed_signed(code, size) : dwarf_fixed(code, size);
	} else if (operation == OP_CONSTU || operation == OP_CONSTS) {
		*value = dwarf_leb128(code, operation == OP_CONSTS);
	} else {
		return operation == OP_DUP;
	}
	return true;
}

bool expression_evaluate(struct reader code, const struct registers *registers, uintptr_t *value)
{
	uintptr_t stack[STACK_SIZE] = { *value }, *top = stack;

	while (code.at < code.end) {
		unsigned operation = *code.at++;
		uintptr_t produced = *top;

		if (produce(operation, &code, registers, &produced)) {
			if (++top == stack + STACK_SIZE)
				return false;
			*top = produced;
		} else if (operation == OP_DEREF) {
			if (!*top || !system_can_read(*top))
				return false;
			*top = *(const any_word *)*top;
		} else if (operation == OP_PLUS_UCONST) {
			*top += dwarf_unsigned(&code);
		} else if (operation != OP_NOP) {
			if (top == stack || !combine(operation, top - 1, *top))
				return false;
			top--;
		}
	}
	*value = *top;
	return !code.failed;
}
