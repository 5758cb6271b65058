# What ./x test release installs into its cache folder.
name: icesonde-firefox
channels:
  - conda-forge
  - nodefaults
dependencies:
  - firefox
