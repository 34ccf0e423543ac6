#!/bin/sh
# usage: embed.sh ARRAY [FILE...]
# Prints the C definition of one array of embedded.h. Nothing is compiled and run, so cross builds work.
set -eu
array=$1
shift

echo '#include "base/embedded.h"'
echo "const struct embedded_file ${array}[] = {"
for file; do
    name=${file##*/}
    bytes=$(od -A n -v -t x1 "$file")
    echo "{\"${name%.*}\", (const char *)(const unsigned char[]){"
    echo "$bytes" | sed 's/[0-9a-f][0-9a-f]/0x&,/g'
    echo '0}},'
done
echo '{0, 0}};'
