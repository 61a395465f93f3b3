#include "tool/render/shared/error_wording.h"

#define SPEC(id, name, ...) { __VA_ARGS__ },
const struct error_kind_spec error_kind_specs[ERROR_KINDS] = { ERROR_KIND_TABLE(SPEC) };

/* A guard fault does not tell the width of the access, so it is reported as one byte, which is known to be wrong. */
#define INVALID_READ "InvalidRead", "Invalid read of size 1"
#define INVALID_WRITE "InvalidWrite", "Invalid write of size 1"
#define INVALID_FREE "InvalidFree", "Invalid free() / delete / delete[] / realloc()"

const struct error_access_spec error_access_specs[ERROR_ACCESSES] = {
	[ACCESS_RELEASE] = { "free", "released", "Memcheck:Free", { INVALID_FREE } },
	[ACCESS_READ] = { "read", "read", "Memcheck:Addr1", { INVALID_READ } },
	[ACCESS_WRITE] = { "write", "written", "Memcheck:Addr1", { INVALID_WRITE } },
	[ACCESS_PADDING] = { "write", "noticed", "Memcheck:Addr1", { INVALID_WRITE } },
	[ACCESS_PADDING_AT_EXIT] = { "write", "noticed", "Memcheck:Addr1", { INVALID_WRITE } },
	[ACCESS_REQUEST] = { "allocation",
			     "requested",
			     "Memcheck:BadSize",
			     { "InvalidSize", "Unsafe allocation with size of zero is implementation-defined" } },
	[ACCESS_CLOSE] = { "close", "closed", "CoreError:FdBadClose", { "FdBadClose", "is already closed" } },
};
