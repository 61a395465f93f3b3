/*
 * What the wrappers do when the program creates or disposes of a resource, with its stack and its row in the event log.
 * Each function is for after the call unless it says otherwise, and leaves errno alone. The call itself is in no
 * section: it may block, allocate or be cancelled. A vfork child has descriptors of its own, so it changes nothing.
 */
#pragma once

#include "common/options.h"
#include "runtime/resources/descriptors.h"
#include "runtime/resources/handles.h"
#include "runtime/resources/mapping_origins.h"

/* A set of enum finding; empty until the runtime has started. Nothing below may be called for another kind. */
extern INTERNAL unsigned tracking_kinds;
/* Those of them that can be findings. LIVE follows some only to show them. */
extern INTERNAL unsigned tracking_judged_kinds;

void tracking_start(void);

/* Call these outside a section. A negative descriptor is ignored. */
void tracking_open(enum heap_function function, int descriptor);
/* The same where the descriptor may have been open, as after dup2. */
void tracking_replace(enum heap_function function, int descriptor);
/* `before` is from before the call. `has_failed` means EBADF. */
void tracking_close(enum heap_function function, int descriptor, struct descriptor_state before, bool has_failed);
/* This one comes before the call. */
void tracking_close_range(enum heap_function function, unsigned first, unsigned last);

enum stream_descriptor { DESCRIPTOR_IS_NEW, DESCRIPTOR_IS_GIVEN, DESCRIPTOR_IS_LISTING };
void tracking_open_stream(enum heap_function function, uintptr_t stream, int descriptor, enum stream_descriptor sort);
void tracking_forget_streams(void);

/* `releases` is live_resources_releases() from before the call. */
void tracking_create_thread(enum heap_function function, uintptr_t thread, bool is_joinable, uint64_t releases);
/* This one may be called whatever is tracked, and with the result of a fork that failed. */
void tracking_create_child(enum heap_function function, int pid);
/* `serial` is handles_serial() from before the call. For a stream this comes before the call, which frees it. */
void tracking_dispose(enum resource_kind kind, uintptr_t value, uint64_t serial);

/*
 * vfork returns twice, so its wrapper must end in a tail call, and comes here before. The child tells its pid before it
 * execs or exits.
 */
void tracking_before_vfork(void);
void tracking_note_vfork_child(void);
/* Before a clone that shares the memory but not the descriptors. */
void tracking_before_shared_clone(void);

/* Call these inside the section of the call. `replaces` says that its first page was mapped already. */
void tracking_map(enum heap_function function, struct range range, bool replaces);
/* `serial` is mapping_origins_serial() from before the call. */
void tracking_unmap(struct range range, uint64_t serial);
/* The part, as it was before the call, keeps its origin. A mapping from before an attach gets this call's. */
void tracking_remap(struct mapping_part part, struct range from, struct range to, uint64_t serial);

/* Before a check, with the world stopped: records what the threads have held back. */
void tracking_settle(void);
