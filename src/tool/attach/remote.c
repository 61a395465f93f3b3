#include "tool/attach/remote.h"

#include <errno.h>
#include <sys/ptrace.h>

enum { RED_ZONE = 128, DATA_ALIGNMENT = 16 };

#define IN_CONTROL(remote, field) ((remote)->control + offsetof(struct stub_control, field))

uint64_t remote_place_stub(const struct image *image)
{
	size_t size = (size_t)(stub_end - stub_start);
	uint64_t address = image_spare_code(image, size);

	return address && image_write(image, address, stub_start, size) ? address : 0;
}

/* Each system call stops the thread at its end, and at its start, where the result is ENOSYS. */
static bool is_past(const struct remote *remote, const char *label, const struct user_regs_struct *registers)
{
	return registers->rip == remote->stub + (uint64_t)(label - stub_start) && (long)registers->rax != -ENOSYS;
}

/* Lets the thread run until it asks for a call, or is about to leave the stub. */
static void run_on(struct remote *remote)
{
	struct user_regs_struct registers;

	for (remote->control = 0; remote->stop < TRACEE_GONE && !remote->control;) {
		remote->stop = tracee_run(remote->tracee);
		if (remote->stop != TRACEE_AT_SYSTEM_CALL ||
		    ptrace(PTRACE_GETREGS, remote->tracee->id, NULL, &registers) != 0)
			continue;
		if (is_past(remote, stub_leaves, &registers))
			return;
		if (is_past(remote, stub_asks, &registers))
			remote->control = registers.rbx;
	}
}

static bool write_control(struct remote *remote, uint64_t address, const void *data, size_t size)
{
	return remote->control && image_write(remote->tracee->image, address, data, size);
}

static uint64_t call_into(struct remote *remote, struct stub_call call)
{
	uint64_t result = 0;

	if (!call.function || !write_control(remote, IN_CONTROL(remote, next), &call, sizeof call))
		return 0;
	run_on(remote);
	return remote->control && image_read(remote->tracee->image, call.result_address, &result, sizeof result)
		       ? result
		       : 0;
}

uint64_t remote_call(struct remote *remote, uint64_t function, uint64_t first, uint64_t second)
{
	return call_into(remote, (struct stub_call){ function, { first, second }, IN_CONTROL(remote, result) });
}

/* Returns the address of the call's argument. */
static uint64_t add_last(struct remote *remote, uint64_t function, uint64_t argument)
{
	struct stub_call call = { function, { argument }, IN_CONTROL(remote, result) };
	uint64_t address = IN_CONTROL(remote, last) + remote->last_calls++ * sizeof call;

	g_assert(remote->last_calls < STUB_CALLS);
	write_control(remote, address, &call, sizeof call);
	return address + offsetof(struct stub_call, arguments);
}

void remote_call_last(struct remote *remote, uint64_t function, uint64_t argument)
{
	add_last(remote, function, argument);
}

uint64_t remote_acquire(struct remote *remote, uint64_t function, uint64_t first, uint64_t second, uint64_t undo)
{
	return call_into(remote, (struct stub_call){ function, { first, second }, add_last(remote, undo, UINT64_MAX) });
}

uint64_t remote_copy(struct remote *remote, const void *data, size_t size)
{
	uint64_t address = remote->control + STUB_DATA + remote->data_used;

	remote->data_used += (size + DATA_ALIGNMENT - 1) & -(size_t)DATA_ALIGNMENT;
	g_assert(STUB_STACK_SIZE + STUB_DATA + remote->data_used <= STUB_AREA_SIZE);
	return write_control(remote, address, data, size) ? address : 0;
}

/* The next dlopen would free a message of dlerror's that the program has yet to read, so that is hidden meanwhile. */
static bool save_errors(struct remote *remote)
{
	const struct image *image = remote->tracee->image;
	uint64_t message = image_symbol(image->libc, "__libc_dlerror_result");
	uint64_t saved[4] = { remote_call(remote, image_symbol(image->libc, "__errno_location"), 0, 0) };

	if (!saved[0] || !image_read(image, saved[0], &saved[1], sizeof(int)))
		return false;
	if (message) {
		saved[2] = saved[0] - image_symbol(image->libc, "errno") + message;
		if (!image_read(image, saved[2], &saved[3], sizeof saved[3]))
			return false;
	}
	return write_control(remote, IN_CONTROL(remote, errno_address), saved, sizeof saved) &&
	       (!message || image_write(image, saved[2], &(uint64_t){ 0 }, sizeof(uint64_t)));
}

static struct stub_frame frame_for(struct user_regs_struct r)
{
	return (struct stub_frame){ UINT64_MAX, 0,     r.r15, r.r14, r.r13, r.r12, r.r11, r.r10,    r.r9, r.r8,
				    r.rbp,      r.rdi, r.rsi, r.rdx, r.rcx, r.rbx, r.rax, r.eflags, r.rip };
}

bool remote_begin(struct remote *remote, struct tracee *tracee, uint64_t stub)
{
	struct stub_frame frame = frame_for(tracee_resumed(tracee));
	struct user_regs_struct registers = tracee->registers;

	*remote = (struct remote){ tracee, stub, .stop = TRACEE_INTERRUPTED };
	registers.rsp -= RED_ZONE + sizeof frame;
	registers.rip = stub;
	registers.orig_rax = UINT64_MAX;
	if (!image_write(tracee->image, registers.rsp, &frame, sizeof frame) ||
	    ptrace(PTRACE_SETREGS, tracee->id, NULL, &registers) != 0)
		return false;
	/* A signal that comes before the stub has blocked it must find the thread where the program was. */
	remote->stop = tracee_run(tracee);
	if (remote->stop != TRACEE_AT_SYSTEM_CALL)
		return false;
	run_on(remote);
	return save_errors(remote);
}

/* The kernel ends the thread's wait if a signal has come meanwhile, which the stub alone would not. */
bool remote_end(struct remote *remote)
{
	while (remote->control)
		run_on(remote);
	if (remote->stop == TRACEE_AT_SYSTEM_CALL)
		remote->stop = tracee_interrupt(remote->tracee);
	if (remote->stop < TRACEE_GONE)
		tracee_release(remote->tracee);
	return remote->stop < TRACEE_GONE;
}
