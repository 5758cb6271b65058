# The toolchain that ./x installs into its cache folder.
name: icesonde
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - trunk=0.21.14
  - binaryen=121
  - clang=22
  - llvm-tools=22
  - minio-server=2025.01.20
  - nginx=1.31.1
  - nodejs=22
  - python=3.12
  - pip
  - seaweedfs=4.18
  - shellcheck
