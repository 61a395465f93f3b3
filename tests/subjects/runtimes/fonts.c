/* It keeps one pattern, whose parts fontconfig finds by offsets. With LEAK set, it loses another. */
#include <fontconfig/fontconfig.h>
#include <stdlib.h>

static FcPattern *volatile kept;

static __attribute__((noinline)) void planted(void)
{
	FcPattern *pattern = FcPatternCreate();

	FcPatternAddInteger(pattern, FC_WEIGHT, 1);
	if (!getenv("LEAK"))
		FcPatternDestroy(pattern);
	__asm__ volatile("");
}

int main(void)
{
	kept = FcNameParse((const FcChar8 *)"serif:bold");
	planted();
}
