# On a tag such as v0.2.0: publishes the site to GitHub Pages, and attaches its archive and the launcher's wheel to a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency: release

jobs:
  package:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: ./x package
        shell: bash -el {0}
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: |
            icesonde-*.tar.gz
            icesonde-*.whl
          if-no-files-found: error
      - uses: actions/upload-pages-artifact@v3
        with:
          path: dist

  pages:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  release:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archive
      - run: gh release create "$GITHUB_REF_NAME" icesonde-*.tar.gz icesonde-*.whl --generate-notes --verify-tag
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
