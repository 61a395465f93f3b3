#include "runtime/os/local.h"

_Thread_local struct local local __attribute__((tls_model("initial-exec")));
