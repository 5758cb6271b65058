# What only the lints need, beside the toolchain.
name: icesonde-checks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - actionlint
