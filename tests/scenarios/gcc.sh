#!/bin/sh
# The gcc driver runs the compiler, the assembler and the linker.
set -eu
./checked gcc -O2 -o tiles "$(dirname "$0")/../bench/workloads/tiles.c"
cksum tiles
