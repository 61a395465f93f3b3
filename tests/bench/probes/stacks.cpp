// A large C++ program, by way of templates, that leaks from 5,000 distinct stacks.
#include <array>
#include <cstdio>
#include <map>
#include <utility>
#include <vector>

#ifdef __clang_analyzer__ // it would take a minute over the 5,000 copies
constexpr int SERVICES = 2, REQUESTS = 2;
#else
constexpr int SERVICES = 250, REQUESTS = 20;
#endif

static void *volatile sink;

template <int Service> struct Record {
	std::array<char, Service + 1> payload;
};

template <int Service, int Request> __attribute__((noinline)) static void handle()
{
	std::map<int, std::vector<Record<Service>>> index;

	index[Request].emplace_back();
	sink = new Record<Service>(index[Request].front()); // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
	sink = nullptr;
}

template <int Service, int... Request> static void serve(std::integer_sequence<int, Request...>)
{
	(handle<Service, Request>(), ...);
}

template <int... Service> static void serve_all(std::integer_sequence<int, Service...>)
{
	(serve<Service>(std::make_integer_sequence<int, REQUESTS>()), ...);
}

int main()
{
	serve_all(std::make_integer_sequence<int, SERVICES>());
	puts("ok");
	return 0;
}
