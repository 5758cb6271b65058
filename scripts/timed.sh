# shellcheck shell=bash
# Part of ./x and .ci/run.

# timed NAME COMMAND...: runs COMMAND, and says how long it took. The file ICESONDE_TIMES, if set, gets that line too.
timed() {
  local start=$SECONDS
  "${@:2}"
  printf '%3d min %02d s  %s\n' $(((SECONDS - start) / 60)) $(((SECONDS - start) % 60)) "$1" |
    tee -a "${ICESONDE_TIMES:-/dev/null}" >&2
}
