// what: Of empty arrays of any alignment, those that are held are alive, and a neighbour that was dropped is lost.
// build: -std=c++17
// expect: definite=1/8
#include <cstdio>

template <int Alignment> struct alignas(Alignment) Item {
	~Item()
	{
		std::puts("gone");
	}
};
void *volatile held[3], *volatile dropped;

int main(int count, char **)
{
	held[0] = new Item<1>[count - 1];
	dropped = new Item<1>[count - 1];
	dropped = nullptr;
	held[1] = new Item<16>[count - 1];
	held[2] = new Item<64>[count - 1];
	std::puts("ok");
}
