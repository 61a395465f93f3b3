// what: A leak is found at once beside a shared mapping that goes a terabyte past the end of its file.
// skip: qemu: it takes minutes to map that much
// expect: definite=1/100
#include "../hosts/host.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(void)
{
	int file = open("sparse.dat", O_RDWR | O_CREAT, 0600);

	assert(ftruncate(file, 1 << 20) == 0);
	assert(mmap(NULL, 64UL << 30, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0) != MAP_FAILED);
	lose_block();
	puts("ok");
}
