# Meson builds and runs the unit tests. The end-to-end tests beside this file are pytest's: see scripts/test.

# The end-to-end tests run this library in place of the installed one.
runtime_with_assertions = shared_library(
  'leaktrace',
  c_args: [runtime_arguments, '-DLEAKTRACE_ASSERTIONS'],
  kwargs: runtime_recipe,
)

subdir('unit')
subdir('fuzz')
