# shellcheck shell=bash
# Part of ./x: the kinds of test.

workloads=(files-100k files-1m snapshots-10k wide-1k scan-10m scan-mor scan-mor-small)

# Says so if there is no corpus, as its checks are then skipped.
has_shared() {
  if [ -z "${ICESONDE_SHARED:-}" ]; then
    echo "x: ICESONDE_SHARED is not set, so the shared corpus and the acceptance checks are skipped" >&2
    return 1
  fi
  [ -f "$ICESONDE_SHARED/corpus/cases.json" ] || die "ICESONDE_SHARED names no folder with corpus/cases.json in it"
  ICESONDE_SHARED=$(cd "$ICESONDE_SHARED" && pwd)
  export ICESONDE_SHARED
}

# test_rust [ARGUMENT...]: the arguments go to cargo test.
test_rust() {
  local arguments=("$@") test=(cargo test --locked "${native[@]}" --tests)
  need_python
  [[ " $* " == *" -- "* ]] || arguments+=(--)
  has_shared || arguments+=(--skip corpus::)
  timed "Building the native tests" "${test[@]}" --no-run
  "${test[@]}" --quiet "${arguments[@]}" --list | grep ': test$' >/dev/null || die "no native test is chosen by: $*"
  timed "The native tests" "${test[@]}" --no-fail-fast "${arguments[@]}"
}

# test_launcher [ARGUMENT...]: the arguments go to pytest.
test_launcher() {
  need_python
  timed "The launcher's tests" python -m pytest --quiet -p no:cacheprovider tests/launcher "$@"
}

# choose_tests FOLDERS [ARGUMENT...]: sets `chosen` to the options for node --test, followed by the test files.
# An argument is an option, the path of a file in one of FOLDERS, or a name, which stands for that file in each of them.
# With no file, all in FOLDERS are run.
choose_tests() {
  local argument folder file found options=() files=()
  for argument in "${@:2}"; do
    if [[ $argument == -* || ( ${#options[@]} != 0 && ${options[${#options[@]} - 1]} == --test-*-pattern ) ]]; then
      options+=("$argument")
      continue
    fi
    found=
    for folder in $1; do
      file=$folder/$(basename "$argument" .test.js).test.js
      if [[ -f $file && ( $argument != */* || $argument -ef $file ) ]]; then
        found=true
        files+=("$file")
      fi
    done
    [ -n "$found" ] || die "there is no test file $argument in $1"
  done
  if [ ${#files[@]} = 0 ]; then
    for folder in $1; do files+=("$folder"/*.test.js); done
  fi
  chosen=(${options[@]+"${options[@]}"} "${files[@]}")
}

# need_site BUILD FOLDER: the tools for a test in the browser, other than the browser, and the site, which BUILD writes unless one was given.
need_site() {
  need_python
  need_node
  for server in minio weed nginx openssl; do has $server || die "install $server, or micromamba"; done
  if [ -z "${ICESONDE_SITE:-}" ]; then
    ICESONDE_SITE=$2
    "$1" "$2"
  fi
  [ -f "$ICESONDE_SITE/boot.js" ] || die "ICESONDE_SITE names no folder with a built site in it"
  ICESONDE_SITE=$(cd "$ICESONDE_SITE" && pwd)
  export ICESONDE_SITE
}

# run_chosen FILES_AT_ONCE
run_chosen() {
  node --test --test-concurrency="$1" --test-reporter=./tests/browser/support/reporter.js "${chosen[@]}"
}

test_browser() {
  choose_tests tests/browser "$@"
  # It is the same engine without the browser's own windows, and opens a page in two thirds of the time.
  need_browser chromium-headless-shell
  need_site build_quickly "$CARGO_TARGET_DIR/site"
  timed "The browser tests" run_chosen 2
  if [ $# = 0 ] && has_shared; then
    timed "The acceptance checks on the reports" check_reports
  fi
}

test_engines() {
  choose_tests tests/engines "$@"
  need_engines
  need_browser
  need_site build_quickly "$CARGO_TARGET_DIR/site"
  timed "The tests with Spark and Trino" run_chosen 1
}

# With an argument, only the tests that it chooses are run.
test_release() {
  local is_shared=false
  choose_tests "tests/browser tests/release" "$@"
  if [ $# = 0 ]; then
    ! has_shared || is_shared=true
    timed "Linting the workers for WebAssembly" lint_workers
  fi
  need_browser
  need_firefox
  need_site build "$CARGO_TARGET_DIR/release-site"
  export ICESONDE_RELEASE=true
  timed "The browser tests of the release" run_chosen 2
  if $is_shared; then
    timed "The acceptance checks on the reports" check_reports
    timed "The acceptance checks on the corpus" check_corpus
    timed "The acceptance checks on the workloads" check_workloads
  fi
}

# The gate checks them natively, which saves it another compilation of Arrow and DataFusion.
lint_workers() {
  cargo clippy --locked --target "$wasm" --package icesonde-workers --all-targets -- --deny warnings
  cargo clippy --locked --target "$wasm" --package icesonde-sql-worker --package icesonde-floor -- --deny warnings
}

check_reports() {
  node "$ICESONDE_SHARED/acceptance/reports.mjs" "$ICESONDE_SITE" "$ICESONDE_SHARED/reports"
}

check_corpus() {
  local level
  for level in summary rows changes; do
    node "$ICESONDE_SHARED/acceptance/corpus.mjs" "$ICESONDE_SITE" "$ICESONDE_SHARED/corpus" $level
  done
  node tests/release/corpus-views.js "$ICESONDE_SITE" "$ICESONDE_SHARED/corpus"
}

generate_workloads() {
  local name
  for name in "${workloads[@]}"; do
    python "$ICESONDE_SHARED/workloads/generate.py" "$name" "$cache/workloads/$name"
  done
}

check_workloads() {
  once workloads "$(cat requirements.txt "$ICESONDE_SHARED"/workloads/*.py; echo "${workloads[@]}")" generate_workloads
  node "$ICESONDE_SHARED/acceptance/workloads.mjs" "$ICESONDE_SITE" "$cache/workloads" "${workloads[@]}"
}
