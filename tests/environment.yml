# What only the tests and the lints need, beside the toolchain.
name: icesonde-checks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - actionlint
  - firefox
