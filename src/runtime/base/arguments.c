#include "runtime/base/arguments.h"

#include "common/command_line.h"
#include "runtime/base/process.h"

void arguments_copy(char *const *arguments)
{
	static struct command_line line BULKY;

	command_line_copy(&line, arguments, process.environment, settings.arguments);
	process.arguments = line.strings;
	process.arguments_size = line.size;
	process.argument_count = line.count;
}
