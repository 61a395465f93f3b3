#include "runtime/os/maps.h"

#include "common/text.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <limits.h>

static uintptr_t parse_hex(const char **text)
{
	uintptr_t value = 0;

	for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text)
		value = value * 16 + (uintptr_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
	return value;
}

static const char *next_field(const char *at)
{
	while (*at && *at != ' ')
		at++;
	while (*at == ' ')
		at++;
	return at;
}

/* A line is: start-end, the permissions as in "rw-s", the offset, the device, the inode, the name. */
static struct maps_entry parse(const char *line)
{
	struct maps_entry entry = { .range.start = parse_hex(&line) };

	line++;
	entry.range.end = parse_hex(&line);
	line = next_field(line);
	entry.is_writable = line[1] == 'w';
	entry.is_shared = line[3] == 's';
	entry.name = next_field(next_field(next_field(next_field(line))));
	return entry;
}

bool maps_each(bool (*visit)(const struct maps_entry *entry, void *data), void *data)
{
	static char chunk[4096] BULKY, buffer[2 * PATH_MAX] BULKY;
	int maps = system_open("/proc/thread-self/maps", O_RDONLY, 0);
	struct text line = TEXT_OVER(buffer);
	bool goes_on = true;

	if (maps < 0)
		return false;
	for (long size; goes_on && (size = SYSCALL(SYS_read, maps, chunk, sizeof chunk)) > 0;) {
		for (long i = 0; i < size && goes_on; i++) {
			if (chunk[i] != '\n') {
				text_add_bytes(&line, chunk + i, 1);
				continue;
			}
			struct maps_entry entry = parse(buffer);

			goes_on = visit(&entry, data);
			line = TEXT_OVER(buffer);
		}
	}
	system_close(maps);
	return true;
}
