#include "runtime/os/arguments.h"

#include "common/text.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"

#include <string.h>

enum { ARGUMENTS_LIMIT = 16 << 10 };

void arguments_copy(char *const *arguments)
{
	static char copy[ARGUMENTS_LIMIT] BULKY;
	struct text text = TEXT_OVER(copy);

	for (; *arguments && !text.cut; arguments++, process.argument_count++)
		text_add_bytes(&text, *arguments, strlen(*arguments) + 1);
	process.arguments_size = text.length + text.cut;
	process.arguments = copy;
}
