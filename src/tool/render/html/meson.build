subdir('assets')

html_sources = files(
  'card.c',
  'findings.c',
  'flame.c',
  'processes.c',
  'report.c',
  'stacks.c',
  'timeline.c',
  'usage.c',
)
