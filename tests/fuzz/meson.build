# Every build compiles the targets, so that they keep up with the code. Only that of scripts/fuzz links them.
fuzz_shared = static_library(
  'fuzz',
  'fuzz.c',
  'report.c',
  c_args: '-DTEST_DATA="@0@"'.format(meson.project_source_root() / 'tests/data'),
  dependencies: tool_dependency,
)

fuzzers = []
foreach name : [
  'baseline',
  'command_line',
  'ctest_list',
  'event_log',
  'journal',
  'live_profile',
  'options',
  'suppressions',
  'trace',
]
  target = static_library('fuzz_' + name, name + '.c', dependencies: tool_dependency)
  if get_option('fuzz')
    fuzzers += executable(
      name,
      objects: [target.extract_all_objects(recursive: false), fuzz_shared.extract_all_objects(recursive: false)],
      dependencies: tool_dependency,
      link_args: '-fsanitize=fuzzer,address,undefined',
    )
  endif
endforeach

if get_option('fuzz')
  alias_target('fuzzers', fuzzers)
endif
