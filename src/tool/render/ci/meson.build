ci_sources = files(
  'github.c',
  'junit.c',
  'sarif.c',
)
