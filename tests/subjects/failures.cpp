// One constructor leaks if its second new throws. The rest handles that, or gives up.
#include <cstdio>
#include <memory>
#include <new>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct alignas(128) Wide {
	char bytes[128];
};

struct Image {
	int *pixels, *mask;

	APART Image()
	{
		pixels = new int[10];
		USE(pixels);
		mask = new int[20];
		USE(mask);
	}

	Image(const Image &) = delete;
	Image &operator=(const Image &) = delete;

	~Image()
	{
		delete[] pixels;
		delete[] mask;
	}
};

APART static void note(const char *what)
{
	FILE *log = fopen("failed", "a");

	fprintf(log, "%s\n", what);
	fclose(log);
}

int main()
{
	try {
		Image image;
	} catch (const std::bad_alloc &) {
		note("array");
	}
	try {
		USE(std::make_unique<Wide>().get());
	} catch (const std::bad_alloc &) {
		note("aligned");
	}
	std::unique_ptr<long[]> optional(new (std::nothrow) long[3]);

	USE(optional.get());
	if (!optional)
		note("nothrow");
	USE(std::make_unique<char>().get());
}
