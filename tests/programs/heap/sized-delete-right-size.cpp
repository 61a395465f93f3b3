// what: Every way of deleting that the compiler and its library have gives the right size and alignment.
// env: LEAKTRACE_GUARD=redzone
// build: -O0 -std=c++17 -fsized-deallocation
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

struct Base {
	virtual ~Base() = default;
};
struct Derived : Base {
	std::string text = std::string(100, 'x');
};
struct alignas(128) Wide {
	~Wide()
	{
		sink = this;
	}
	static inline void *volatile sink;
};

int main()
{
	delete static_cast<Base *>(new Derived);
	delete[] new Derived[3];
	delete[] new char[5];
	delete new Wide;
	delete[] new Wide[2];
	delete new (std::nothrow) Wide;
	std::vector<Wide> wide(3);
	wide.resize(1000);
	std::make_shared<Wide>();
	std::puts("ok");
}
