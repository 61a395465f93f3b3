// what: The check runs after static destructors, so a block that one frees is no leak.
// expect: possible=0/0
#include <cstdint>
#include <cstdio>

static struct Owner {
	volatile uintptr_t hidden;
	~Owner()
	{
		delete[] reinterpret_cast<char *>(~hidden);
	}
} owner;

__attribute__((noipa)) static void set_up()
{
	owner.hidden = ~reinterpret_cast<uintptr_t>(new char[100]);
}

int main()
{
	set_up();
	puts("ok");
	return 0;
}
