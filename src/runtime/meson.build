architecture = host_machine.cpu_family()
if architecture not in ['x86_64', 'aarch64']
  error('leaktrace supports x86-64 and arm64, not ' + architecture)
endif

runtime_folder = meson.current_source_dir()
runtime_includes = [source_root, public_headers, include_directories('os' / architecture)]

os_sources = files(
  'os' / architecture / 'arch.c',
  'os' / architecture / 'switch.S',
  'os/arguments.c',
  'os/bpf.c',
  'os/elf_file.c',
  'os/fault.c',
  'os/glibc.c',
  'os/kept_file.c',
  'os/lock.c',
  'os/map.c',
  'os/maps.c',
  'os/memory.c',
  'os/pages.c',
  'os/process.c',
  'os/random.c',
  'os/redirect.c',
  'os/seccomp.c',
  'os/section.c',
  'os/symbols.c',
  'os/system.c',
  'os/write_guard.c',
)

unwind_sources = files(
  'unwind/cfi.c',
  'unwind/debug_frame.c',
  'unwind/expression.c',
  'unwind/frames.c',
  'unwind/modules.c',
  'unwind/predictor.c',
  'unwind/reference.c',
  'unwind/step.c',
  'unwind/walk.c',
)

heap_sources = files(
  'heap/clear.c',
  'heap/fence.c',
  'heap/guard.c',
  'heap/heap.c',
  'heap/slots.c',
  'heap/spares.c',
)

python_sources = files(
  'python/code.c',
  'python/layout.c',
  'python/python.c',
)

record_sources = files(
  'record/bad_free.c',
  'record/block_table.c',
  'record/context.c',
  'record/coroutines.c',
  'record/counters.c',
  'record/drain.c',
  'record/errors.c',
  'record/guard_errors.c',
  'record/interleave.c',
  'record/mappings.c',
  'record/operators.c',
  'record/side_stack.c',
  'record/thread.c',
  'record/tree.c',
  'record/verify.c',
)

scan_sources = files(
  'scan/block_list.c',
  'scan/census.c',
  'scan/holdings.c',
  'scan/interior.c',
  'scan/leak_check.c',
  'scan/marker.c',
  'scan/pool_blocks.c',
  'scan/queue.c',
  'scan/roots.c',
  'scan/shared_memory.c',
  'scan/stacks.c',
  'scan/world.c',
)

live_sources = files(
  'live/file.c',
  'live/pace.c',
  'live/profile.c',
)

report_sources = files(
  'report/findings.c',
  'report/finish.c',
  'report/journal.c',
  'report/launcher.c',
  'report/output_paths.c',
  'report/plain_report.c',
  'report/requests.c',
  'report/standard_error.c',
  'report/trace_stream.c',
  'report/trace_writer.c',
)

interpose_sources = files(
  'interpose/calls.c',
  'interpose/close.c',
  'interpose/contexts.c',
  'interpose/exec.c',
  'interpose/exit.c',
  'interpose/faults.c',
  'interpose/fork.c',
  'interpose/guarded.c',
  'interpose/guarded_buffers.c',
  'interpose/heritage.c',
  'interpose/jemalloc.c',
  'interpose/libraries.c',
  'interpose/live.c',
  'interpose/malloc.c',
  'interpose/mmap.c',
  'interpose/namespaces.c',
  'interpose/new.c',
  'interpose/sandbox.c',
  'interpose/shell.c',
  'interpose/signals.c',
  'interpose/start.c',
  'interpose/syscall.c',
  'interpose/tuning.c',
)

api_sources = files(
  'api/annotations.c',
  'api/buffers.c',
  'api/check.c',
  'api/control.c',
  'api/describe.c',
  'api/errand.c',
  'api/event_file.c',
  'api/event_log.c',
  'api/exemptions.c',
  'api/hooks.c',
  'api/kinds.c',
  'api/labels.c',
  'api/ledger.c',
  'api/lsan.c',
  'api/names.c',
  'api/objects.c',
  'api/places.c',
  'api/pools.c',
  'api/program_symbols.c',
  'api/scope.c',
  'api/scopes.c',
  'api/statistics.c',
)

runtime_library = shared_library(
  'leaktrace',
  common_sources,
  os_sources,
  'os/string.c',
  unwind_sources,
  heap_sources,
  python_sources,
  record_sources,
  scan_sources,
  live_sources,
  report_sources,
  interpose_sources,
  api_sources,
  include_directories: runtime_includes,
  gnu_symbol_visibility: 'hidden',
  # Exceptions and cancellation pass through the wrappers. Fortified string functions would be libc's, not ours.
  # With 64-bit file offsets asked for, libc's headers rename functions that are defined here.
  c_args: ['-fasynchronous-unwind-tables', '-fno-plt', '-fdata-sections', '-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS']
  + cc.get_supported_arguments('-fno-builtin-bcmp'),
  link_args: [
    '-Wl,-z,now,-z,initfirst,-z,nodelete,-Bsymbolic-functions',
    # Fewer pages and mappings for each process to set up. gold cannot sort so.
    cc.get_supported_link_arguments('-Wl,--sort-section=alignment', '-Wl,-z,noseparate-code'),
    '-Wl,--version-script=' + meson.current_source_dir() / 'private.map',
  ],
  link_depends: 'private.map',
  # Some wrappers must end in a jump, which takes optimisation; and a sanitizer's runtime is a rival allocator.
  override_options: ['optimization=2', 'b_sanitize=none', 'b_lto=false'],
  install: true,
)
