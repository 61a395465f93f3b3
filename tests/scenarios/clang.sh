#!/bin/sh
# clang++ builds a program that uses the standard library's containers and threads.
set -eu
./checked clang++ -O1 -pthread -o maps "$(dirname "$0")/../bench/workloads/maps.cpp"
cksum maps
