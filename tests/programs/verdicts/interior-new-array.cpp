// what: A pointer past the element count that new[] stores for destructors counts as a start pointer.
// expect: possible=0/0 reachable>=200008
#include <cstdio>

struct Item {
	char payload[40];
	~Item()
	{
		puts(payload);
	}
};

static Item *volatile items;

__attribute__((noipa)) static void keep()
{
	items = new Item[5000];
}

int main()
{
	keep();
	puts("ok");
	return 0;
}
