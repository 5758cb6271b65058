#!/usr/bin/env bash
# Builds, serves and tests Icesonde. Installs what each command needs into a cache folder.
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./x COMMAND

  run [PORT]           build the page and serve it on 127.0.0.1 (port 8080), rebuilding on each change
  build                write the tuned static site to dist/
  test [rust|browser]  run all tests, or one kind; further arguments go to cargo test or node --test
  lint                 check formatting, lints and types
  demo-data            write the demo catalog again
  exec COMMAND...      run a command with the toolchain, the test tools and a browser at hand

Settings: ICESONDE_CACHE (the cache folder), CARGO_TARGET_DIR, CHROMIUM (the path of Chromium or Chrome).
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
libraries=(--workspace --exclude icesonde --exclude icesonde-engine --exclude icesonde-port --exclude icesonde-sql)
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

create_environment() {
  case $installer in
    micromamba) micromamba create --yes --quiet --root-prefix "$cache/mamba" --prefix "$cache/env" --file environment.yml ;;
    *) CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$installer" env create --quiet --prefix "$cache/env" --file environment.yml ;;
  esac
}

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
  trunk build "${options[@]}"
  set -m
  {
    build_sql
    cp "$ICESONDE_SQL"/sql* "$served"
    echo "x: the SQL worker is ready" >&2
  } </dev/null &
  set +m
  # shellcheck disable=SC2064 # The job's id is wanted as it is now.
  trap "kill -- -$! 2>/dev/null" EXIT
  trunk serve "${options[@]}" --port "$1" &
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

test_rust() {
  cargo test --locked "${libraries[@]}" "$@"
}

test_browser() {
  need_trunk
  need_python
  need_node
  need_browser
  has minio || die "install MinIO, or micromamba"
  export ICESONDE_SITE=$CARGO_TARGET_DIR/site
  build_sql
  trunk build --offline=$trunk_is_offline --cargo-profile quick --dist "$ICESONDE_SITE"
  node --test --test-concurrency=1 --test-reporter=spec "$@" tests/browser/*.test.js
}

lint() {
  need_python
  need_node
  cargo fmt --all --check
  cargo clippy --locked "${libraries[@]}" --all-targets -- --deny warnings
  cargo clippy --locked --target $wasm --package icesonde --package icesonde-engine --all-targets -- --deny warnings
  cargo clippy --locked --target $wasm --package icesonde-sql --package icesonde-port -- --deny warnings
  ruff format --check --quiet
  ruff check
  mypy
  eslint
  tsc
  shellcheck x .ci/run
}

command=${1:-help}
[ $# = 0 ] || shift
case $command in
  help | -h | --help) usage; exit ;;
  run | build | test | lint | demo-data | exec) need_toolchain ;;
  *) usage >&2; exit 2 ;;
esac

case $command in
  run)
    need_trunk
    serve "${1:-8080}"
    ;;
  build)
    need_trunk
    build_sql
    trunk build --offline=$trunk_is_offline --release --dist dist
    ;;
  test)
    case ${1:-} in
      "") test_rust; test_browser ;;
      rust) test_rust "${@:2}" ;;
      browser) test_browser "${@:2}" ;;
      *) die "the kinds of test are rust and browser" ;;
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
