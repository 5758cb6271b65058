#!/bin/sh
# Usage: split.sh NAME_bg.wasm
# Moves the functions that the Overview does not need into a second module beside it, which worker.js loads when one is first called.
# They are those whose names match a pattern in rare-code.txt, and those that only they call.
# A destructor goes by its callers alone, as the compiler merges those of like types under any one of their names.
set -eu
module=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

wasm-opt --quiet --print-call-graph "$module" --output /dev/null >"$work/calls.dot"
awk -F '"' -v rare="$(paste -s -d '|' "$(dirname "$0")/rare-code.txt")" '
  function keep(name) { if (!(name in kept) && (name !~ rare || name ~ /^core::ptr::drop_in_place/)) { kept[name]; queue[queued++] = name } }
  !/^  "/ { next }
  $3 == " -> " { callees[$2] = callees[$2] " " $4; next }
  $6 == "white" || $6 == "gray" { defined[$2] }
  $6 == "gray" || $4 == "filled, rounded" { keep($2) }
  END {
    for (done = 0; done < queued; done++) {
      count = split(callees[queue[done]], called, " ")
      for (i = 1; i <= count; i++) keep(called[i])
    }
    for (name in defined) if (!(name in kept)) print name
  }' "$work/calls.dot" >"$work/rare.txt"

# The first module imports its placeholders from the second one's file name. With a checksum in that, no other release's can be mixed in.
rest=$(basename "$module" _bg.wasm)-$(printf '%08x' "$(cat "$module" "$work/rare.txt" | cksum | cut -d ' ' -f 1)").wasm
wasm-split --quiet "$module" --split-funcs "@$work/rare.txt" --placeholder-namespace "$rest" --import-namespace first --export-prefix % \
  --primary-output "$work/first.wasm" --secondary-output "$(dirname "$module")/$rest"
mv "$work/first.wasm" "$module"
