#!/usr/bin/env bash
# Builds, serves and tests Icesonde. Installs what each command needs into a cache folder.
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./x COMMAND

  run [PORT]           build the page and serve it on 127.0.0.1 (port 8080), rebuilding on each change
  demo [PORT]          serve the page (port 8090) on MinIO, with the demo catalog and a live writer
  build                write the tuned static site to dist/
  package              build, and pack the site as icesonde-VERSION.tar.gz
  test [rust|browser]  run both kinds of test, or one; further arguments go to cargo test or node --test
  test engines         hold the page's statements and commits to real Trino, which is slow and takes 1.4 GB
  bench [PATTERN]      time the tuned site beside PyIceberg and DuckDB; --runs N in place of five
  fuzz [SECS [NAME]]   run cargo-fuzz on each parser, or on one, for 60 seconds
  lint                 check formatting, lints and types
  demo-data            write the demo catalog again
  exec COMMAND...      run a command with the toolchain, the test tools and a browser at hand

Settings: ICESONDE_CACHE (the cache folder), CARGO_TARGET_DIR, CHROMIUM (the path of Chromium or Chrome),
ICESONDE_SITE (a built site to test, in place of a quick build).
END
}

cd "$(dirname "$0")"
cache=${ICESONDE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/icesonde}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
export AWS_EC2_METADATA_DISABLED=true PYTHONDONTWRITEBYTECODE=1 RUFF_CACHE_DIR=$cache/ruff MYPY_CACHE_DIR=$cache/mypy
export PATH=$cache/tools/bin:$PATH ICESONDE_SQL=$CARGO_TARGET_DIR/sql-worker

wasm=wasm32-unknown-unknown
libraries=(--workspace --exclude icesonde --exclude icesonde-engine --exclude icesonde-floor --exclude icesonde-port --exclude icesonde-sql)
trunk_is_offline=true

die() { echo "x: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
pinned() { sed -n "s/^ *- $1=//p" environment.yml; }

# once FOLDER INPUT COMMAND: runs COMMAND to fill the cache's FOLDER, unless it already has for this INPUT.
once() {
  local folder=$cache/$1 stamp
  stamp=$(echo "$2" | cksum)
  [ "$(cat "$folder/.stamp" 2>/dev/null)" != "$stamp" ] || return 0
  echo "x: installing into $folder" >&2
  rm -rf "$folder"
  "$3" >&2
  echo "$stamp" >"$folder/.stamp"
}

# create_from FILE FOLDER
create_from() {
  case $installer in
    micromamba) micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$cache/$2" --file "$1" ;;
    *) CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$installer" env create --quiet --prefix "$cache/$2" --file "$1" ;;
  esac
}

create_environment() { create_from environment.yml env; }
create_checkers() { create_from tests/environment.yml checkers; }
create_engines() { create_from tests/engines/environment.yml engines; }

install_wasm_bindgen() {
  cargo install wasm-bindgen-cli --version "$bindgen" --bin wasm-bindgen --root "$cache/tools" --target-dir "$cache/tools/build"
  rm -rf "$cache/tools/build"
}

install_trunk() {
  cargo install trunk --locked --version "$(pinned trunk)" --root "$cache/tools" --target-dir "$cache/tools/build"
  install_wasm_bindgen
}

use_conda() {
  once env "$(cat environment.yml)" create_environment
  export PATH=$cache/tools/bin:$cache/env/bin:$PATH
  # On Linux the environment brings its own C compiler, so the system needs none.
  local host cc
  for cc in "$cache"/env/bin/*-conda-linux-gnu-cc; do
    [ -x "$cc" ] || continue
    host=$(rustc -vV | sed -n 's/^host: //p' | tr - _)
    export "CC_$host=$cc" "AR_$host=llvm-ar" "CARGO_TARGET_$(echo "$host" | tr '[:lower:]' '[:upper:]')_LINKER=$cc"
  done
}

use_rustup() {
  if ! has llvm-ar || ! clang --print-targets 2>/dev/null | grep wasm32 >/dev/null; then
    die "install micromamba, or LLVM's clang and llvm-ar with the wasm32 target (Debian: apt install clang llvm; macOS: brew install llvm)"
  fi
  RUSTUP_TOOLCHAIN=$(pinned rust)
  export RUSTUP_TOOLCHAIN
  rustup toolchain install "$RUSTUP_TOOLCHAIN" --no-self-update --profile minimal --target $wasm --component clippy,rustfmt
  # Trunk then downloads wasm-opt itself.
  trunk_is_offline=false
}

need_toolchain() {
  for installer in micromamba mamba conda rustup none; do has $installer && break; done
  case $installer in
    none) die "install micromamba (or mamba or conda), or else rustup and clang, and run this again" ;;
    rustup) use_rustup ;;
    *) use_conda ;;
  esac
  export CC_wasm32_unknown_unknown=clang AR_wasm32_unknown_unknown=llvm-ar
}

need_trunk() {
  bindgen=$(sed -n 's/^wasm-bindgen = "=\(.*\)"/\1/p' Cargo.toml)
  if [ "$installer" = rustup ]; then
    once tools "trunk $(pinned trunk) wasm-bindgen $bindgen" install_trunk
  else
    once tools "wasm-bindgen $bindgen" install_wasm_bindgen
  fi
}

# Leptos then erases its views' types, which takes a tenth off the page. The SQL worker's build is spared the flag.
exec_trunk() {
  CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS="--cfg erase_components" exec trunk "$@"
}

# Builds the SQL worker into $ICESONDE_SQL, from where Trunk's hook copies it. wasm-opt would save only 1%.
build_sql() {
  cargo build --locked --package icesonde-sql --target $wasm --profile sql
  local built=$CARGO_TARGET_DIR/$wasm/sql/sql.wasm
  [ "$built" -nt "$ICESONDE_SQL/sql.js" ] || return 0
  rm -rf "$ICESONDE_SQL.new"
  wasm-bindgen --target no-modules --no-typescript --remove-name-section --out-dir "$ICESONDE_SQL.new" "$built"
  rm -rf "$ICESONDE_SQL"
  mv "$ICESONDE_SQL.new" "$ICESONDE_SQL"
}

# Serves as soon as the page and the engine are built, and adds the SQL worker when that is.
serve() {
  local served=$CARGO_TARGET_DIR/served
  local options=(--offline="$trunk_is_offline" --cargo-profile quick --dist "$served")
  (exec_trunk build "${options[@]}")
  set -m
  {
    build_sql
    cp "$ICESONDE_SQL"/sql* "$served"
    echo "x: the SQL worker is ready" >&2
  } </dev/null &
  set +m
  # shellcheck disable=SC2064 # The job's id is wanted as it is now.
  trap "kill -- -$! 2>/dev/null" EXIT
  exec_trunk serve "${options[@]}" --port "$1" &
  trap 'kill $! 2>/dev/null' INT TERM
  wait $!
}

create_venv() {
  python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install --quiet --requirement requirements.txt
  # The environment's SQLite needs its own libstdc++, so it must load before a wheel loads the system's older one.
  for packages in "$cache"/venv/lib/python*/site-packages; do echo 'import sqlite3' >"$packages/sqlite_first.pth"; done
}

need_python() {
  has python3 || die "install Python $(pinned python), or micromamba"
  once venv "$(cat requirements.txt; python3 --version)" create_venv
  export PATH=$cache/venv/bin:$PATH
}

install_node_modules() {
  mkdir "$cache/node"
  cp package.json package-lock.json "$cache/node"
  (cd "$cache/node" && npm ci --silent --no-audit --no-fund)
}

need_node() {
  has npm || die "install Node $(pinned nodejs), or micromamba"
  once node "$(cat package-lock.json)" install_node_modules
  [ -e node_modules ] || ln -sfn "$cache/node/node_modules" node_modules
  export NODE_PATH=$cache/node/node_modules PATH=$cache/node/node_modules/.bin:$PATH
}

# actionlint and Firefox.
need_checkers() {
  [ "$installer" != rustup ] || return 0
  once checkers "$(cat tests/environment.yml)" create_checkers
  export PATH=$PATH:$cache/checkers/bin/FirefoxApp:$cache/checkers/bin FIREFOX=${FIREFOX:-$cache/checkers/bin/FirefoxApp/firefox}
}

find_browser() {
  local name
  for name in chromium chromium-browser google-chrome google-chrome-stable chrome \
    "/Applications/Chromium.app/Contents/MacOS/Chromium" "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    command -v "$name" && return
  done
  return 1
}

need_browser() {
  if [ -n "${CHROMIUM:-}" ]; then
    CHROMIUM=$(command -v "$CHROMIUM") || die "CHROMIUM does not name a program"
  elif ! CHROMIUM=$(find_browser); then
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
    if has apt-get && "${as_root[@]}" apt-get update -qq >&2; then
      "${as_root[@]}" apt-get install -y -qq chromium >&2 || true
    fi
    CHROMIUM=$(find_browser) || die "install Chromium or Chrome, or set CHROMIUM to its path"
  fi
  export CHROMIUM
}

build_quickly() {
  need_trunk
  build_sql
  (exec_trunk build --offline=$trunk_is_offline --cargo-profile quick --dist "$1")
}

test_rust() {
  cargo test --locked "${libraries[@]}" "$@"
}

# test_site FOLDER [ARGUMENT...]: runs the tests of that folder against $ICESONDE_SITE, or a quick build.
test_site() {
  need_python
  need_node
  need_browser
  need_checkers
  for server in minio weed nginx openssl; do has $server || die "install $server, or micromamba"; done
  if [ -z "${ICESONDE_SITE:-}" ]; then
    ICESONDE_SITE=$CARGO_TARGET_DIR/site
    build_quickly "$ICESONDE_SITE"
  fi
  ICESONDE_SITE=$(cd "$ICESONDE_SITE" && pwd)
  export ICESONDE_SITE
  node --test --test-concurrency=1 --test-reporter=spec "${@:2}" "$1"/*.test.js
}

test_engines() {
  [ "$installer" != rustup ] || die "install micromamba, with which Trino is installed"
  once engines "$(cat tests/engines/environment.yml)" create_engines
  ICESONDE_ENGINES=$cache/engines test_site tests/engines "$@"
}

build() {
  need_trunk
  build_sql
  (exec_trunk build --offline=$trunk_is_offline --release --dist "$1")
}

package() {
  local archive
  archive=icesonde-$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml).tar.gz
  build dist
  hosting/pack.sh dist "$archive"
  echo "$archive"
}

install_cargo_fuzz() {
  cargo install cargo-fuzz --locked --root "$cache/fuzzer" --target-dir "$cache/fuzzer/build"
  rm -rf "$cache/fuzzer/build"
}

# fuzz SECONDS [TARGET...]. Our code has no unsafe, so it needs no sanitiser, and hence no nightly compiler.
fuzz() {
  local target targets=("${@:2}")
  once fuzzer cargo-fuzz install_cargo_fuzz
  export PATH=$cache/fuzzer/bin:$PATH CARGO_PROFILE_RELEASE_LTO=off
  [ $# -gt 1 ] || read -ra targets <<<"$(cargo fuzz list | xargs)"
  for target in "${targets[@]}"; do
    mkdir -p "$cache/corpus/$target"
    cargo fuzz run --sanitizer none --features engine "$target" "$cache/corpus/$target" "fuzz/seeds/$target" -- \
      -max_total_time="${1:-60}" -timeout=10 -rss_limit_mb=2048 -verbosity=0 -print_final_stats=1
  done
}

install_peers() {
  pip install --quiet --no-deps --target "$cache/peers" --requirement benches/requirements.txt
}

bench() {
  local folder=$cache/bench
  mkdir -p "$folder"
  build "$folder/site" >&2
  need_python
  need_node
  need_browser
  once peers "$(cat benches/requirements.txt; python --version)" install_peers
  cargo build --locked --package icesonde-floor --target $wasm --profile worker
  wasm-bindgen --target web --no-typescript --out-dir "$folder/floor" "$CARGO_TARGET_DIR/$wasm/worker/floor.wasm"
  PYTHONPATH=$cache/peers node benches/run.js "$folder/site" "$folder" "$@"
}

lint() {
  need_python
  need_node
  need_checkers
  cargo fmt --all --check
  cargo clippy --locked "${libraries[@]}" --all-targets --features icesonde-fuzz/targets -- --deny warnings
  cargo clippy --locked --target $wasm --package icesonde --package icesonde-engine --all-targets -- --deny warnings
  cargo clippy --locked --target $wasm --package icesonde-sql --package icesonde-port --package icesonde-floor -- --deny warnings
  ruff format --check --quiet
  ruff check
  mypy
  eslint
  tsc
  tsc --project benches
  tsc --project hosting
  shellcheck x .ci/run hosting/*.sh
  actionlint
}

command=${1:-help}
[ $# = 0 ] || shift
case $command in
  help | -h | --help) usage; exit ;;
  run | demo | build | package | bench | fuzz | test | lint | demo-data | exec) need_toolchain ;;
  *) usage >&2; exit 2 ;;
esac

case $command in
  run)
    need_trunk
    serve "${1:-8080}"
    ;;
  demo)
    has minio || die "install minio, or micromamba"
    need_python
    build_quickly "$CARGO_TARGET_DIR/demo" >&2
    exec python demo/scripts/live.py --site "$CARGO_TARGET_DIR/demo" "$@"
    ;;
  build) build dist ;;
  package) package ;;
  bench) bench "$@" ;;
  fuzz) fuzz "$@" ;;
  test)
    case ${1:-} in
      "") test_rust; test_site tests/browser ;;
      rust) test_rust "${@:2}" ;;
      browser) test_site tests/browser "${@:2}" ;;
      engines) test_engines "${@:2}" ;;
      *) die "the kinds of test are rust, browser and engines" ;;
    esac
    ;;
  lint) lint ;;
  demo-data)
    need_python
    python demo/scripts/make.py
    ;;
  exec)
    need_trunk
    need_python
    need_node
    need_browser
    exec "$@"
    ;;
esac
