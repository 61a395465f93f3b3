#!/bin/sh
# Prints C that defines a string with the contents of files: embed.sh NAME FILE...
set -eu
name=$1
shift
echo '#include "tool/render/html/assets.h"'
echo "const unsigned char ${name}[] = {"
od -An -v -tu1 "$@" | sed 's/[0-9][0-9]*/&,/g'
echo '0 };'
