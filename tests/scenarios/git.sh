#!/bin/sh
# git clones over its own transport and repacks, with threads and helper programs.
set -eu
export HOME="$PWD" GIT_AUTHOR_DATE='2000-01-01 00:00Z' GIT_COMMITTER_DATE='2000-01-01 00:00Z'
git config --global user.name test
git config --global user.email test@example.org
git init --quiet --initial-branch main origin
for round in $(seq 20); do
	seq "$round" 2000 >"origin/file$((round % 5))"
	git -C origin add .
	git -C origin commit --quiet --message "round $round"
done
./checked git clone --quiet --no-local origin copy
./checked git -C copy gc --quiet --aggressive
git -C copy fsck --strict
git -C copy rev-parse HEAD
