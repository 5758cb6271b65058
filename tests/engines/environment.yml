# What ./x test engines installs into its cache folder.
name: engines
channels:
  - conda-forge
  - nodefaults
dependencies:
  - trino-server=434
  - openjdk=17
