/* Saves and restores every register of the program, for code that is entered where the compiler expects no call. */
#define REGISTERS 160 /* struct registers, rounded up */
#define VALUE(number) (16 + 8 * (number))
#define VECTORS 3072 /* what XSAVE needs for these components */
#define COMPONENTS 0xe7 /* x87, SSE, AVX and AVX-512 */

.macro each_register action
	\action rax, 0
	\action rdx, 1
	\action rcx, 2
	\action rbx, 3
	\action rsi, 4
	\action rdi, 5
	\action rbp, 6
	.irp number, 8, 9, 10, 11, 12, 13, 14, 15
	\action r\number, \number
	.endr
.endm

.macro save register, number
	mov %\register, VALUE(\number)(%rsp)
.endm

/* A copy that stayed behind could hide the very leak that is being followed. */
.macro restore register, number
	mov VALUE(\number)(%rsp), %\register
	movq $0, VALUE(\number)(%rsp)
.endm

.macro clear_vectors
	mov %rsp, %rdi
	mov $VECTORS / 8, %ecx
	xor %eax, %eax
	rep stosq
.endm

.macro name_components
	mov $COMPONENTS, %eax
	xor %edx, %edx
.endm

/* These two overwrite %rax, %rcx, %rdx and %rdi. The caller keeps the former stack pointer. */
.macro save_vectors
	sub $VECTORS, %rsp
	and $-64, %rsp
	clear_vectors
	name_components
	xsave (%rsp)
.endm

.macro restore_vectors
	name_components
	xrstor (%rsp)
	clear_vectors
.endm
