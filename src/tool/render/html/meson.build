subdir('assets')

html_sources = files(
  'flame.c',
  'report.c',
)
