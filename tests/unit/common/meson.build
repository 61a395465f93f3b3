foreach name : ['options', 'text', 'trace_format']
  program = executable('test_' + name, 'test_@0@.c'.format(name), common_sources, dependencies: unit_main)
  test('common/' + name, program, suite: 'common')
endforeach
