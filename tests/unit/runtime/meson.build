# These link the runtime's lower layers into an ordinary program, with stand-ins for what a process provides.
runtime_core = static_library(
  'core',
  common_sources,
  files('surroundings.c'),
  runtime_folder / 'base/map.c',
  runtime_folder / 'base/memory.c',
  runtime_folder / 'base/random.c',
  runtime_folder / 'blocks/table.c',
  runtime_folder / 'base/range_set.c',
  include_directories: runtime_includes,
)

foreach name : ['block_table', 'map', 'range_set', 'random']
  test(
    'runtime ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      include_directories: runtime_includes,
      link_with: runtime_core,
      dependencies: [unit_main, cc.find_library('m')],
    ),
  )
endforeach

test(
  'runtime timeline',
  executable(
    'test_timeline',
    'test_timeline.c',
    runtime_folder / 'record/growth.c',
    runtime_folder / 'record/timeline.c',
    include_directories: runtime_includes,
    link_with: runtime_core,
    dependencies: [unit_main, cc.find_library('m')],
  ),
)

test(
  'runtime lock',
  executable(
    'test_lock',
    'test_lock.c',
    runtime_folder / 'base/lock.c',
    include_directories: runtime_includes,
    dependencies: unit_main,
    override_options: ['b_sanitize=none'],
  ),
)

# It reads glibc's chunks, so it needs glibc's allocator.
test(
  'runtime cache',
  executable(
    'test_cache',
    'test_cache.c',
    runtime_folder / 'blocks/native/cache.c',
    include_directories: runtime_includes,
    dependencies: unit_main,
    override_options: ['b_sanitize=none'],
  ),
)

# Built with ThreadSanitizer by tests/runtime/test_concurrency.py as well.
test(
  'runtime concurrency',
  executable(
    'concurrency',
    'concurrency.c',
    include_directories: runtime_includes,
    link_with: runtime_core,
    dependencies: dependency('threads'),
  ),
)

# The same goes for this, which it also runs with more seeds.
test(
  'runtime heap model',
  executable(
    'heap_model',
    'heap_model.c',
    builtin_heap_sources,
    include_directories: runtime_includes,
    link_with: runtime_core,
    dependencies: [dependency('threads'), cc.find_library('m')],
  ),
)

# The test stands in for the loader, and so decides what call frame information there is.
test(
  'runtime cfi',
  executable(
    'test_cfi',
    'test_cfi.c',
    runtime_folder / 'unwind/cfi.c',
    runtime_folder / 'unwind/expression.c',
    runtime_folder / 'unwind/step.c',
    include_directories: runtime_includes,
    dependencies: unit_main,
  ),
)

# The real layers, with their assertions on. A sanitizer would add frames, and take over the faults of a scan.
runtime_archive = static_library(
  'runtime',
  objects: runtime_with_assertions.extract_objects(common_sources, runtime_sources),
)

foreach name : ['walk', 'marker']
  test(
    'runtime ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      c_args: '-fasynchronous-unwind-tables',
      include_directories: runtime_includes,
      link_with: runtime_archive,
      dependencies: unit_main,
      override_options: ['b_sanitize=none'],
    ),
  )
endforeach
