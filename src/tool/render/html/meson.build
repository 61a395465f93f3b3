subdir('assets')

html_sources = files(
  'card.c',
  'findings.c',
  'flame.c',
  'growth.c',
  'memory.c',
  'page.c',
  'processes.c',
  'report.c',
  'stacks.c',
  'timeline.c',
  'usage.c',
)
