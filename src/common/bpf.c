#include "common/bpf.h"

#include <string.h>

struct machine {
	uint32_t a, x, memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step, const void *input, size_t size)
{
	uint32_t word = step.k;

	if (BPF_MODE(step.code) == BPF_ABS)
		memcpy(&word, (const char *)input + step.k, sizeof word);
	else if (BPF_MODE(step.code) == BPF_MEM)
		word = machine->memory[step.k];
	else if (BPF_MODE(step.code) == BPF_LEN)
		word = (uint32_t)size;
	return word;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
	switch (operation) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_DIV:
		return a / b;
	case BPF_AND:
		return a & b;
	case BPF_OR:
		return a | b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << b % 32;
	case BPF_RSH:
		return a >> b % 32;
	default:
		return -a;
	}
}

static uint32_t jump_distance(struct sock_filter step, uint32_t a, uint32_t b)
{
	switch (BPF_OP(step.code)) {
	case BPF_JEQ:
		return a == b ? step.jt : step.jf;
	case BPF_JGT:
		return a > b ? step.jt : step.jf;
	case BPF_JGE:
		return a >= b ? step.jt : step.jf;
	case BPF_JSET:
		return a & b ? step.jt : step.jf;
	default:
		return step.k;
	}
}

uint32_t bpf_run(const struct sock_filter *program, size_t length, const void *input, size_t size)
{
	struct machine machine = { 0 };

	for (size_t at = 0; at < length; at++) {
		struct sock_filter step = program[at];
		uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;

		switch (BPF_CLASS(step.code)) {
		case BPF_LD:
			machine.a = load(&machine, step, input, size);
			break;
		case BPF_LDX:
			machine.x = load(&machine, step, input, size);
			break;
		case BPF_ST:
			machine.memory[step.k] = machine.a;
			break;
		case BPF_STX:
			machine.memory[step.k] = machine.x;
			break;
		case BPF_ALU:
			if (BPF_OP(step.code) == BPF_DIV && !operand)
				return 0;
			machine.a = calculate(BPF_OP(step.code), machine.a, operand);
			break;
		case BPF_JMP:
			at += jump_distance(step, machine.a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
		default:
			if (BPF_MISCOP(step.code) == BPF_TAX)
				machine.x = machine.a;
			else
				machine.a = machine.x;
		}
	}
	return 0;
}
