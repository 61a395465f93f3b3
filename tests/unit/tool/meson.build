foreach name : ['baseline', 'damaged_trace', 'names', 'steady', 'suppression_matching', 'wording']
  program = executable(
    'test_' + name,
    'test_@0@.c'.format(name),
    c_args: '-DTEST_DATA="@0@"'.format(meson.project_source_root() / 'tests/data'),
    dependencies: [unit_main, tool_dependency],
  )
  test('tool/' + name, program, suite: 'tool', timeout: 120)
endforeach
