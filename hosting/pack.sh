#!/bin/sh
# Usage: pack.sh SITE NAME.tar.gz
# The archive unpacks to one folder, NAME.
set -eu
name=$(basename "$2" .tar.gz)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp -R "$1" "$folder/$name"
COPYFILE_DISABLE=1 tar -czf "$2" -C "$folder" "$name"
