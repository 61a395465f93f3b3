// what: C++ names are demangled, with their namespaces, template arguments and operators.
// expect: definite=1/100
// stack: store::Pool<int>::grow < store::Cache::operator[] < look_up < main
#include <cstdio>

static void *volatile sink;

namespace store
{

template <typename T> struct Pool {
	__attribute__((noipa)) void grow(int count)
	{
		sink = new T[count];
	}
};

struct Cache {
	Pool<int> pool;

	__attribute__((noipa)) int operator[](int key)
	{
		pool.grow(25);
		return key;
	}
};

} // namespace store

__attribute__((noipa)) static void look_up()
{
	store::Cache cache;
	cache[1];
	sink = nullptr;
}

int main()
{
	look_up();
	puts("ok");
	return 0;
}
