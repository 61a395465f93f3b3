/*
 * Says that a file's code is fit for indirect branch tracking. It is not for a shadow stack: a fault abandons frames,
 * and `explain` replaces return addresses.
 */
	.pushsection .note.gnu.property, "a"
	.p2align 3
	.long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000002, 4, 1, 0 /* GNU_PROPERTY_X86_FEATURE_1_AND: IBT */
	.popsection
