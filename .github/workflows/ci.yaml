# Tests every change. A tag such as v0.1.0 is also released: its packages on the repository's releases page, and its
# image under the name in the variable IMAGE (HOST/PATH), with the secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The real nodes and the failing disks make namespaces and mount file systems.
      options: --init --privileged
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: test-${{ github.sha }}
          restore-keys: test-
      - run: .ci/run

  packages:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        include: [{architecture: amd64, runner: ubuntu-24.04}, {architecture: arm64, runner: ubuntu-24.04-arm}]
    runs-on: ${{ matrix.runner }}
    container:
      image: debian:12
      options: --init
    steps:
      - uses: actions/checkout@v4
      - run: ./dev package
      - name: Check that the tag is the version
        run: test "$(build/bin/berthctl --version)" = "berthctl ${GITHUB_REF_NAME#v}"
      - run: ./dev test packages
      - name: Keep one copy of the charts
        if: matrix.architecture != 'amd64'
        run: rm build/packages/*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.architecture }}
          path: build/packages

  images:
    if: vars.IMAGE != ''
    needs: packages
    strategy:
      matrix:
        include: [{architecture: amd64, runner: ubuntu-24.04}, {architecture: arm64, runner: ubuntu-24.04-arm}]
    runs-on: ${{ matrix.runner }}
    env:
      IMAGE: ${{ vars.IMAGE }}
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --platform "linux/$ARCHITECTURE" --tag berth .
      - run: docker run --rm --init berth berthctl demo
      - name: Push
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker tag berth "$IMAGE:${GITHUB_REF_NAME#v}-$ARCHITECTURE"
          docker push "$IMAGE:${GITHUB_REF_NAME#v}-$ARCHITECTURE"

  release:
    if: ${{ !cancelled() && needs.packages.result == 'success' && needs.images.result != 'failure' }}
    needs: [packages, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: packages
          merge-multiple: true
      - name: Give both images one name
        if: needs.images.result == 'success'
        env:
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          name=$IMAGE:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
      - name: Publish the packages
        env:
          GH_TOKEN: ${{ github.token }}
        working-directory: packages
        run: |
          rm SHA256SUMS
          sums=$(sha256sum -- *)
          echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes -- *
