#!/bin/sh
# stress-ng calls every allocation function from forked workers with threads, and verifies the blocks' contents.
set -eu
./checked stress-ng --malloc 2 --malloc-pthreads 2 --malloc-ops 30000 --malloc-bytes 16K --verify 2>&1 |
	grep -o '[a-z]*successful run completed'
