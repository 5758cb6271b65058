#!/usr/bin/env bash
# Builds, serves and tests Icesonde. Installs what each command needs into a cache folder.
set -euo pipefail

usage() {
  cat <<'END'
Usage: ./x COMMAND

  run [PORT]           build the page and serve it on 127.0.0.1 (port 8080), rebuilding on each change
  demo [PORT]          serve the page (port 8090) on MinIO, with the demo catalog and a live writer
  build                write the tuned static site to dist/
  package              build, and pack the site as icesonde-VERSION.tar.gz and as the launcher's wheel
  test                 run the native tests and the launcher's, and then the browser tests on a quick build
  test rust [FILTER]   only the native tests; the arguments go to cargo test
  test launcher        only the launcher's tests without a browser; the arguments go to pytest
  test browser [FILE]  only the browser tests, or one file of them; options go to node --test
  test release [FILE]  the tuned build: the browser tests, Firefox, the large workloads and the acceptance checks
  test engines [FILE]  hold the page's statements and commits to real Spark and Trino, which take 2 GB
  bench [PATTERN]      time the tuned site beside PyIceberg and DuckDB; --runs N in place of five
  fuzz [SECS [NAME]]   run cargo-fuzz on each parser, or on one, for 60 seconds
  lint                 check formatting, lints, types and the layers
  screenshots          check the tutorial against a quick build, and write the pictures in docs/images again
  demo-data            write the demo catalog again
  exec COMMAND...      run a command with the toolchain, the test tools and a browser at hand

Settings: ICESONDE_CACHE (the cache folder), CARGO_TARGET_DIR, CHROMIUM (the path of Chromium or Chrome),
FIREFOX, ICESONDE_SITE (a built site to test, in place of a new build), ICESONDE_SHARED (the folder with the shared
corpus and acceptance checks), ICESONDE_ICEBERG_JAR (Iceberg's runtime jar for Spark 3.5).
END
}

cd "$(dirname "$0")"
cache=${ICESONDE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/icesonde}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
export AWS_EC2_METADATA_DISABLED=true PYTHONDONTWRITEBYTECODE=1 RUFF_CACHE_DIR=$cache/ruff MYPY_CACHE_DIR=$cache/mypy
export PATH=$cache/tools/bin:$PATH ICESONDE_SQL=$CARGO_TARGET_DIR/sql-worker ICESONDE_FIXTURES=$cache/fixtures

wasm=wasm32-unknown-unknown
# All but the page. Clippy and the tests choose the same packages, so that they share build scripts and macros.
native=(--workspace --exclude icesonde)
trunk_is_offline=true

die() { echo "x: $*" >&2; exit 1; }

# shellcheck source=scripts/timed.sh
. scripts/timed.sh
# shellcheck source=scripts/install.sh
. scripts/install.sh
# shellcheck source=scripts/test.sh
. scripts/test.sh

# Leptos then erases its views' types, which takes a tenth off the page. The SQL worker's build is spared the flag.
exec_trunk() {
  CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS="--cfg erase_components" exec trunk "$@"
}

run_trunk() { (exec_trunk "$@"); }

# Builds the SQL worker into $ICESONDE_SQL, from where Trunk's hook copies it. wasm-opt would save only 1%.
build_sql() {
  cargo build --locked --package icesonde-sql-worker --target $wasm --profile sql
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
  run_trunk build "${options[@]}"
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

# build_site FOLDER TRUNK_OPTION...
build_site() {
  need_trunk
  timed "Building the SQL worker" build_sql
  timed "Building the page and the other workers" run_trunk build --offline=$trunk_is_offline --dist "$@"
}

build_quickly() { build_site "$1" --cargo-profile quick; }
build() { build_site "$1" --release; }

package() {
  local archive
  archive=icesonde-$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml).tar.gz
  build dist
  hosting/pack.sh dist "$archive"
  echo "$archive"
  need_python
  scripts/build_wheel.sh dist .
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

screenshots() {
  need_browser chromium-headless-shell
  need_site build_quickly "$CARGO_TARGET_DIR/site"
  node scripts/screenshots.js
}

lint_rust() {
  cargo fmt --all --check
  cargo clippy --locked "${native[@]}" --all-targets --features icesonde-fuzz/targets -- --deny warnings
  cargo clippy --locked --target $wasm --package icesonde --all-targets -- --deny warnings
}

lint_scripts() {
  ruff format --check --quiet
  ruff check
  mypy
  eslint
  tsc
  tsc --project benches
  tsc --project hosting
  shellcheck --check-sourced --external-sources x .ci/run hosting/*.sh scripts/build_wheel.sh
  actionlint
}

lint() {
  need_python
  need_node
  need_actionlint
  timed "Linting Python, JavaScript and the shell" lint_scripts
  timed "Checking the layers" python scripts/check_layers.py
  timed "Linting Rust" lint_rust
}

command=${1:-help}
[ $# = 0 ] || shift
case $command in
  help | -h | --help) usage; exit ;;
  run | demo | build | package | bench | fuzz | test | lint | screenshots | demo-data | exec) need_toolchain ;;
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
      "") test_rust "$@"; test_launcher "$@"; test_browser "$@" ;;
      rust | launcher | browser | release | engines) "test_$1" "${@:2}" ;;
      *) die "the kinds of test are rust, launcher, browser, release and engines" ;;
    esac
    ;;
  lint) lint ;;
  screenshots) screenshots ;;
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
