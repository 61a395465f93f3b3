/* The phrases that several formats share. The caller frees every `char *`. */
#pragma once

#include "tool/base/wording.h"
#include "tool/gate/report.h"

/* "definitely lost" */
extern const char *const leak_kind_phrases[LEAK_KINDS];

/* "1,024 bytes in 2 blocks" */
struct words describe_amount(struct trace_amount amount);
#define AMOUNT(amount) describe_amount(amount).text

/* The function, or "libfoo.so+0x1234" if it has no name. `brief` folds long parameter and template lists. */
char *describe_function(const struct frame *frame, bool brief);

/* "src/list.c:12"; without a source file "libfoo.so+0x1234"; "" if describe_function() has said all. */
char *describe_place(const struct frame *frame);

/* "list_new (src/list.c:12)", for the frame that stack_origin_frame() picks. */
char *describe_origin(const struct stack *stack);

/* Why a stack does not reach main, or NULL. */
const char *describe_stack_end(const struct stack *stack);

/* One line a frame, printable, without colour. NULL gives no lines. */
char *describe_stack(const struct stack *stack);

/* The amount that the baseline allows for the site of a leak that has grown. */
struct words describe_allowance(const struct leak *leak);

/* "100 bytes in 1 block definitely lost, allocated by malloc in list_new (src/list.c:12)" */
char *describe_leak(const struct leak *leak);

/* "3 objects of kind "socket" never destroyed" */
char *describe_objects(const struct object_finding *objects);

/* "a write at offset 19 of a block of 16 bytes, past its end" */
char *describe_error(const struct error_finding *finding);

/* The error's own stack, or else the block's allocation stack. It may be NULL. */
const struct stack *describe_error_stack(const struct error_finding *finding);

/* The error's three stacks with their headings, formatted by describe_stack(). */
char *describe_error_stacks(const struct error_finding *finding);

/* "app (pid 12), app (pid 13) and others" */
char *describe_processes(const struct process_set *seen_in);

/* The command line, quoted where a shell would need it, and cut if it is long. */
char *describe_command(const struct process *process);

/* The same for the command that the report is about, to run it again; "COMMAND" if it is not known. */
char *describe_run(const struct report *report);

/* The share of the allocator's resident memory that no block uses, from 0 to 1, to four places. */
double describe_fragmentation(const struct trace_summary *summary);
