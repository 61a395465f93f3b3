/* The C++ guards of leaktrace.h, one of them in a static constructor. */
#include <leaktrace.h>

#include <cstdio>

namespace
{

class widget
{
	leaktrace::object life{ "widget", this };
};

int *volatile passing;
widget early;

} /* namespace */

int main()
{
	leaktrace::checkpoint start;
	leaktrace::scope outer("main", "phase");
	leaktrace::root region(&early, sizeof early);

	try {
		leaktrace::scope inner("throwing");
		leaktrace::disabler pause;
		widget unseen;

		passing = new int;
		throw 1;
	} catch (int) {
		passing = reinterpret_cast<int *>(new widget);
	}
	passing = nullptr;
	std::printf("%d %d\n", leaktrace_is_present(), leaktrace_is_enabled());
	return start.leaks() < 0;
}
