ci_sources = files(
  'github.c',
  'junit.c',
  'sarif.c',
  'sarif_places.c',
  'sarif_rules.c',
)
