test('run/journal', executable('test_journal', 'test_journal.c', dependencies: [unit_main, tool_dependency]), suite: 'run')
