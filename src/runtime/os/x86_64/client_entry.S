/* What a client request calls, once os/client_calls.h has changed it. %rax points to its words, and %rdx is the result. */
#include "registers.inc"

#define RED_ZONE 128
#define CALLER_SP (REGISTERS + 8 + RED_ZONE)
#define MEMCHECK(number) (0x4d430000 + (number))

	.text
	.globl client_calls_entry
	.hidden client_calls_entry
	.type client_calls_entry, @function
client_calls_entry:
	.cfi_startproc
	.cfi_def_cfa rsp, 8 + RED_ZONE
	.cfi_offset rip, -8 - RED_ZONE
	/* Allocators mark bytes as valid or not at every call. */
	cmpq $0xffff, (%rax)
	jbe 1f
	.irp number, 6, 7, 12
	cmpq $MEMCHECK(\number), (%rax)
	je 1f
	.endr
	ret $RED_ZONE

1:	lea -REGISTERS(%rsp), %rsp
	.cfi_def_cfa_offset CALLER_SP
	each_register save
	.cfi_offset rbx, VALUE(3) - CALLER_SP
	mov %rsp, %rbx
	.cfi_def_cfa_register rbx
	lea CALLER_SP(%rbx), %rax
	save rax, 7
	mov REGISTERS(%rbx), %rax
	mov %rax, (%rbx)
	movq $0xffff, 8(%rbx) /* known: all of those; not interrupted */
	sub $VECTORS, %rsp
	and $-64, %rsp
	clear_vectors
	name_components
	xsave (%rsp)
	mov %rbx, %rdi
	mov VALUE(0)(%rbx), %rsi
	lea VALUE(1)(%rbx), %rdx
	call *client_calls_handler(%rip)
	name_components
	xrstor (%rsp)
	clear_vectors
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	each_register restore
	.cfi_restore rbx
	lea REGISTERS(%rsp), %rsp
	.cfi_def_cfa_offset 8 + RED_ZONE
	ret $RED_ZONE
	.cfi_endproc
	.size client_calls_entry, . - client_calls_entry

	.section .note.GNU-stack, "", @progbits
