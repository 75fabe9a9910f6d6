# Boots the starter of each distribution on each vendor's own image, with the real programs from the internet.
name: Vendor images

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container: rust:1.94-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add x86_64-unknown-linux-musl aarch64-unknown-linux-musl
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: target/dist/swc-*

  try:
    needs: build
    name: ${{ matrix.distribution }} on ${{ matrix.image.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distribution: [k3s, k0s, kubeadm]
        image:
          - name: Debian 12
            os: debian
            url: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2
          - name: Debian 13
            os: debian
            url: https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2
          - name: Ubuntu 22.04
            os: ubuntu
            url: https://cloud-images.ubuntu.com/jammy/current/jammy-server-cloudimg-amd64.img
          - name: Ubuntu 24.04
            os: ubuntu
            url: https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img
          # RHEL's own image and repositories need a subscription.
          - name: AlmaLinux 9
            os: rhel
            url: https://repo.almalinux.org/almalinux/9/cloud/x86_64/images/AlmaLinux-9-GenericCloud-latest.x86_64.qcow2
          - name: Flatcar
            os: flatcar
            url: https://stable.release.flatcar-linux.net/amd64-usr/current/flatcar_production_qemu_image.img
          # This is a list of images, which names the present one.
          - name: Fedora CoreOS
            os: fedora-coreos
            url: https://builds.coreos.fedoraproject.org/streams/stable.json
    env:
      OS: ${{ matrix.image.os }}
      URL: ${{ matrix.image.url }}
      DISTRIBUTION: ${{ matrix.distribution }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: programs
          path: bin

      - name: Install the programs and QEMU
        run: |
          chmod +x bin/*
          echo "$PWD/bin" >>"$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends qemu-system-x86 qemu-utils ovmf
          sudo chmod 666 /dev/kvm

      - name: Download the image
        shell: bash
        run: |
          if [ "$OS" = fedora-coreos ]; then
            URL=$(curl -fsSL "$URL" | jq -er '.architectures.x86_64.artifacts.qemu.formats["qcow2.xz"].disk.location')
            curl -fsSL "$URL" | xz -d >image
          else
            curl -fsSL --retry 3 -o image "$URL"
          fi

      - name: Write the starter, and pin its downloads
        run: |
          swc-gen init site --distribution "$DISTRIBUTION" --os "$OS" --control-plane 192.0.2.10 --worker 192.0.2.11
          swc-gen lock site/cluster.yaml

      - name: Boot both nodes, twice
        run: >-
          swc-gen try site/cluster.yaml --image image --executor bin/swc-boot-x86_64 --memory 3072 --online
          --run 'swc-boot verify' --reboot --timeout 40m --format github --keep trial

      - name: Keep the logs
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.distribution }} on ${{ matrix.image.name }}
          path: trial/*/*.log
