// Passes one argument of each kind that Valgrind objects to, and some that it does not.
#include <cstdlib>
#include <malloc.h>
#include <new>

// Clang declares these only with -fsized-deallocation.
void operator delete(void *block, size_t size) noexcept;
void operator delete(void *block, size_t size, std::align_val_t alignment) noexcept;

static volatile size_t zero = 0;
static void *volatile block;

int main()
{
	void *aligned = nullptr;

	block = malloc(zero - 1);
	block = operator new(zero - 2, std::nothrow);
	block = malloc(3);
	block = realloc(block, zero);
	free(block = memalign(zero + 24, 48));
	posix_memalign(&aligned, zero + 4, 8);
	free(block = aligned_alloc(32, zero));
	operator delete(block = operator new(16), zero + 8);
	operator delete[](block = operator new[](64, std::align_val_t(64)), std::align_val_t(32));

	free(block = malloc(zero));
	free(block = aligned_alloc(32, zero + 40));
	operator delete(block = operator new(64, std::align_val_t(64)), 64, std::align_val_t(64));
	operator delete(block = operator new(64), 64);
}
