# Runs each part of ./dev test long on a machine of its own.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  KUEUE_REPOSITORY: kubernetes-sigs/kueue
  KUEUE_VERSION: v0.19.2

jobs:
  released-kueue:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.KUEUE_REPOSITORY }}
          ref: ${{ env.KUEUE_VERSION }}
          sparse-checkout: config
      - name: Take the programs from the release and its image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$KUEUE_VERSION" --repo "$KUEUE_REPOSITORY" --pattern manifests.yaml
          gh release download "$KUEUE_VERSION" --repo "$KUEUE_REPOSITORY" --pattern kubectl-kueue-linux-amd64 --output kueuectl
          image=$(grep --only-matching --max-count=1 "[^ ]*/kueue:$KUEUE_VERSION" manifests.yaml)
          docker cp "$(docker create "$image"):/manager" manager
          chmod +x kueuectl
          tar --create --file kueue.tar config kueuectl manager
      - uses: actions/upload-artifact@v4
        with:
          name: kueue
          path: kueue.tar
          retention-days: 1

  long:
    # The other parts do not depend on Kueue's release.
    if: ${{ !cancelled() }}
    needs: released-kueue
    strategy:
      fail-fast: false
      matrix:
        part: [address, thread, fuzz, soak, kueue, upgrade]
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The real nodes and the failing disks make namespaces and mount file systems.
      options: --init --privileged
    timeout-minutes: 300
    steps:
      - name: Install git, for the history that the upgrade starts from
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: nightly-${{ matrix.part }}-${{ github.sha }}
          restore-keys: nightly-${{ matrix.part }}-
      - if: matrix.part == 'kueue'
        uses: actions/download-artifact@v4
        with:
          name: kueue
          path: /opt/kueue
      - if: matrix.part == 'kueue'
        name: Unpack Kueue
        run: |
          tar --extract --file /opt/kueue/kueue.tar --directory /opt/kueue
          {
            echo KUEUE_BIN=/opt/kueue/manager
            echo KUEUE_CONFIG_DIR=/opt/kueue/config
            echo KUEUECTL_BIN=/opt/kueue/kueuectl
          } >>"$GITHUB_ENV"
      - run: ./dev test long ${{ matrix.part }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ matrix.part }}
          path: |
            build/test-logs
            build/fuzz
