// what: A request that only an io_uring's submission queue points to is alive, though liburing maps that without libc.
// build: -luring
// needs: io_uring
// skip: qemu: it has no io_uring
// expect: definite=1/100
#include "../hosts/host.h"

#include <liburing.h>

static struct io_uring ring;
static char byte;

__attribute__((noipa)) static void submit(int descriptor)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	io_uring_prep_read(entry, descriptor, &byte, 1, 0);
	io_uring_sqe_set_data(entry, malloc(123));
	assert(io_uring_submit(&ring) == 1);
}

int main(void)
{
	int ends[2];

	assert(pipe(ends) == 0 && io_uring_queue_init(8, &ring, 0) == 0);
	submit(ends[0]);
	lose_block();
	puts("ok");
}
