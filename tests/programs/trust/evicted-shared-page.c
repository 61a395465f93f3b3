// what: A pointer in a shared file mapping counts although its page is no longer resident. Needs a file system on disk.
// expect: exit=0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 1 << 20 };
static void **table;

__attribute__((noinline)) static void fill(void)
{
	table[1000] = malloc(123);
}

int main(void)
{
	int file = open("table.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (ftruncate(file, SIZE))
		return 2;
	table = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	fill();
	msync(table, SIZE, MS_SYNC);
	madvise(table, SIZE, MADV_DONTNEED);
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	puts("ok");
}
