# Copy this to .github/workflows/ in the repository that holds your manifest. It boots each pull request's nodes, and
# needs no secret, so it works for forks too.
#
# Set two repository variables: SWC_RELEASE_URL, the folder that holds a release's files, and SWC_RELEASE_SHA256, the
# hash of its SHA256SUMS. Set IMAGE_URL below to the image that your machines boot.
name: Boot

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  MANIFEST: cluster.yaml
  IMAGE_URL: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2

jobs:
  try:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install swc-gen and the executor
        env:
          URL: ${{ vars.SWC_RELEASE_URL }}
          SHA256: ${{ vars.SWC_RELEASE_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/bin" && cd "$RUNNER_TEMP/bin"
          curl -fsSL --remote-name-all "${URL:?set the repository variable SWC_RELEASE_URL}"/{SHA256SUMS,swc-gen,swc-boot-x86_64}
          echo "$SHA256  SHA256SUMS" | sha256sum --check
          sha256sum --check --ignore-missing SHA256SUMS
          chmod +x swc-gen
          echo "$PWD" >>"$GITHUB_PATH"

      - name: Install QEMU, and let it use KVM
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends qemu-system-x86 qemu-utils ovmf
          if [ -e /dev/kvm ]; then sudo chmod 666 /dev/kvm; fi

      - name: Download the image
        run: curl -fsSL --retry 3 -o "$RUNNER_TEMP/image" "$IMAGE_URL"

      # Leave --online out if the image holds all that the nodes need.
      - name: Boot the nodes
        run: >-
          swc-gen try "$MANIFEST" --confine . --image "$RUNNER_TEMP/image" --executor "$RUNNER_TEMP/bin/swc-boot-x86_64"
          --online --reboot --timeout 30m --format github --keep "$RUNNER_TEMP/trial"

      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: ${{ runner.temp }}/trial/*/*.log
