# Meson builds and runs the unit tests. The end-to-end tests beside this file are pytest's: see scripts/test.
subdir('unit')
subdir('fuzz')
