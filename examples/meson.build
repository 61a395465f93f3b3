# Unoptimised, as a program under development would be.
executable('leaky', 'leaky.c', override_options: ['optimization=0', 'debug=true'])
