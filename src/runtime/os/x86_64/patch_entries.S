/* What the code that os/patches.h has changed calls. */
#include "properties.inc"
#include "registers.inc"

#define RED_ZONE 128
#define CALLER_SP (REGISTERS + 8 + RED_ZONE)
#define MEMCHECK(number) (0x4d430000 + (number))

/* %rax points to the request's words, and %rdx is its result. */
	.text
	.globl patches_request_entry
	.hidden patches_request_entry
	.type patches_request_entry, @function
patches_request_entry:
	.cfi_startproc
	.cfi_def_cfa rsp, 8 + RED_ZONE
	.cfi_offset rip, -8 - RED_ZONE
	endbr64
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
	save_vectors
	mov %rbx, %rdi
	mov VALUE(0)(%rbx), %rsi
	lea VALUE(1)(%rbx), %rdx
	call *patches_on_request(%rip)
	restore_vectors
	mov %rbx, %rsp
	.cfi_def_cfa_register rsp
	each_register restore
	.cfi_restore rbx
	lea REGISTERS(%rsp), %rsp
	.cfi_def_cfa_offset 8 + RED_ZONE
	ret $RED_ZONE
	.cfi_endproc
	.size patches_request_entry, . - patches_request_entry

/* A goroutine's stack is too small for C. Any other thread waits here for the end of the process. */
#define EXIT_STACK (256 << 10)
	.lcomm exit_is_taken, 4
	.lcomm exit_stack, EXIT_STACK

	.globl patches_exit_entry
	.hidden patches_exit_entry
	.type patches_exit_entry, @function
patches_exit_entry:
	.cfi_startproc
	.cfi_undefined rip
	endbr64
1:	pause
	lock btsl $0, exit_is_taken(%rip)
	jc 1b
	lea exit_stack + EXIT_STACK(%rip), %rsp
	and $-16, %rsp
	call _exit@PLT
	.cfi_endproc
	.size patches_exit_entry, . - patches_exit_entry

	.section .note.GNU-stack, "", @progbits
