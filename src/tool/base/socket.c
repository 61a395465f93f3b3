#include "tool/base/socket.h"

#include "tool/base/message.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { DEFAULT_PORT = 1500 };

int socket_connect(const char *address, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(address, ":", 2);
	struct sockaddr_in peer = { AF_INET };
	guint64 port = DEFAULT_PORT;

	if (!parts[0] || inet_pton(AF_INET, parts[0], &peer.sin_addr) != 1 ||
	    (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXUINT16, &port, NULL))) {
		message_fail(error, "'%.40s' is not an address such as 127.0.0.1:1500", address);
		return -1;
	}
	int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	peer.sin_port = htons((uint16_t)port);
	if (descriptor >= 0 && connect(descriptor, (struct sockaddr *)&peer, sizeof peer) == 0)
		return descriptor;
	message_fail(error, "cannot connect to %s: %s", address, g_strerror(errno));
	if (descriptor >= 0)
		close(descriptor);
	return -1;
}
