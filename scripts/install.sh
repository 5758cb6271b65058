# shellcheck shell=bash
# Part of ./x. Each need_* function installs some tools into the cache, once, and puts them on PATH.

has() { command -v "$1" >/dev/null; }
pinned() { sed -n "s/^ *- $1=//p" environment.yml; }

# once FOLDER INPUT COMMAND: runs COMMAND to fill the cache's FOLDER, unless it already has for this INPUT.
once() {
  local folder=$cache/$1 stamp
  stamp=$(echo "$2" | cksum)
  [ "$(cat "$folder/.stamp" 2>/dev/null)" != "$stamp" ] || return 0
  echo "x: installing into $folder" >&2
  rm -rf "$folder"
  timed "Installing $1" "$3" >&2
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
create_firefox() { create_from tests/release/environment.yml firefox; }
create_engines() { create_from tests/engines/environment.yml engines; }

# Most of its dependencies serve its test runner, which is not installed. Only those that handle wasm are optimised.
install_wasm_bindgen() {
  local crate profile=(--config profile.release.opt-level=0)
  for crate in wasm-bindgen-cli-support walrus wasmparser wasm-encoder rustc-demangle; do
    profile+=(--config "profile.release.package.$crate.opt-level=2")
  done
  cargo install wasm-bindgen-cli --version "$bindgen" --bin wasm-bindgen "${profile[@]}" \
    --root "$cache/tools" --target-dir "$cache/tools/build"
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

need_actionlint() {
  [ "$installer" != rustup ] || return 0
  once checkers "$(cat tests/environment.yml)" create_checkers
  export PATH=$PATH:$cache/checkers/bin
}

need_firefox() {
  [ -z "${FIREFOX:-}" ] || return 0
  [ "$installer" != rustup ] || die "set FIREFOX to the path of Firefox, or install micromamba"
  once firefox "$(cat tests/release/environment.yml)" create_firefox
  export FIREFOX=$cache/firefox/bin/FirefoxApp/firefox
}

install_spark() {
  python tests/engines/spark/install.py "$cache/spark" "$cache/engines/bin/javac"
}

need_engines() {
  [ "$installer" != rustup ] || die "install micromamba, with which Trino and Java are installed"
  [ -z "${ICESONDE_ICEBERG_JAR:-}" ] || [ -f "$ICESONDE_ICEBERG_JAR" ] || die "ICESONDE_ICEBERG_JAR names no file"
  need_python
  once engines "$(cat tests/engines/environment.yml)" create_engines
  once spark "$(cat tests/engines/spark/{install.py,shade_jackson.py,*.txt,*.java}; echo "${ICESONDE_ICEBERG_JAR:-}")" install_spark
  export ICESONDE_ENGINES=$cache/engines ICESONDE_SPARK=$cache/spark
}

# find_browser [PREFERRED]
find_browser() {
  local name
  for name in "$@" chromium chromium-browser google-chrome google-chrome-stable chrome \
    "/Applications/Chromium.app/Contents/MacOS/Chromium" "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    command -v "$name" && return
  done
  return 1
}

install_chromium() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
  if has apt-get && "${as_root[@]}" apt-get update -qq; then
    "${as_root[@]}" apt-get install -y -qq chromium chromium-headless-shell || true
  fi
}

# need_browser [PREFERRED]: PREFERRED is a program to look for before the usual ones.
need_browser() {
  if [ -n "${CHROMIUM:-}" ]; then
    CHROMIUM=$(command -v "$CHROMIUM") || die "CHROMIUM does not name a program"
  elif ! CHROMIUM=$(find_browser "$@"); then
    timed "Installing Chromium" install_chromium >&2
    CHROMIUM=$(find_browser "$@") || die "install Chromium or Chrome, or set CHROMIUM to its path"
  fi
  export CHROMIUM
}
