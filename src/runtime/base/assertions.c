#include "runtime/base/assertions.h"

#include "common/text.h"
#include "runtime/os/system.h"

const struct local *_Atomic assertions_sole_thread;

void assertions_fail(const char *file, int line, const char *condition)
{
	char buffer[256];
	struct text message = TEXT_OVER(buffer);

	text_format(&message, "leaktrace: %s:%d: assertion failed: %s\n", file, line, condition);
	system_write(2, message.data, message.length);
	system_handle_signal(SIGABRT, NULL, 0, NULL);
	system_set_signal_mask(~SIGNAL_BIT(SIGABRT));
	system_queue_signal(system_tid(), SIGABRT);
	system_exit(128 + SIGABRT);
}
