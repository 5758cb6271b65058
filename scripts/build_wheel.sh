#!/bin/sh
# Usage: build_wheel.sh SITE FOLDER
# Writes the launcher's wheel, with the built SITE in it, into FOLDER, and prints its path. It needs hatchling.
set -eu
ICESONDE_SITE=$(cd "$1" && pwd)
export ICESONDE_SITE
folder=$(cd "$2" && pwd)
cd "$(dirname "$0")/../launcher"
python -m hatchling build --target wheel --directory "$folder" 2>&1
