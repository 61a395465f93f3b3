// what: nothrow new with an alignment that is no power of two gives null, as it does without the tool (the standard leaves it undefined).
// build: -std=c++17
// expect: exit=0
#include <cstdio>
#include <new>

volatile std::size_t alignment = 48;

int main()
{
	void *block = operator new(96, std::align_val_t(alignment), std::nothrow);
	std::puts(block ? "allocated" : "ok");
	operator delete(block, std::align_val_t(alignment));
}
