#!/bin/sh
# Trunk's last step: adds the SQL worker, splits off the rare code, packs the demo, and marks the site as one release.
set -eu
# Under rustup, Binaryen may be missing, and the modules then stay whole.
if command -v wasm-split >/dev/null; then
  for name in engine decoder; do hosting/split.sh "$TRUNK_STAGING_DIR/${name}_bg.wasm"; done
fi
cd "$TRUNK_STAGING_DIR"

# ./x run serves before the SQL worker is built.
[ ! -e "${ICESONDE_SQL:-}/sql.js" ] || cp "$ICESONDE_SQL"/sql* .

find demo -type f -exec wc -c {} + | awk '$2 != "total" { print $1, $2 }' | LC_ALL=C sort -k 2 >demo.txt
cut -d ' ' -f 2 demo.txt | xargs cat >demo.pack

# Trunk does not hash a worker's file names, so the page adds this checksum to their URLs.
sum=$(cat ./*.html ./*.js ./*.wasm ./*.css demo.pack | cksum | tr -d ' ')
sed "s/ENGINE_CHECKSUM/$sum/" index.html >stamped.html
mv stamped.html index.html

# The checksum, and then what the service worker keeps.
{
  echo "$sum"
  printf '%s\n' index.html icon.svg demo.txt demo.pack fonts/*.woff2 icesonde-* *.css
  find . -maxdepth 1 -name 'engine-*.wasm' -o -name 'decoder-*.wasm' | cut -c 3-
  for file in boot.js worker.js decoder[._]* engine[._]* scanner*; do echo "$file?v=$sum"; done
} >release.txt
