/* Has a borrowed thread load the runtime, unless it is there already, and hand it a request. */
#pragma once

#include "common/attach_protocol.h"
#include "tool/attach/remote.h"

/* `library` is this command's. ATTACH_FAILED comes with a reason in the request. */
enum attach_result loading_send_request(struct remote *remote, const char *library, struct attach_request *request);
