# Copy this to .github/workflows/ in the repository that holds your manifest. It needs no secret.
#
# Set two repository variables: SWC_GEN_URL, where a release's `swc-gen` is, and SWC_GEN_SHA256, its hash.
name: Cluster

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  MANIFEST: cluster.yaml
  GOLDEN: golden

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Install swc-gen
        env:
          URL: ${{ vars.SWC_GEN_URL }}
          SHA256: ${{ vars.SWC_GEN_SHA256 }}
        run: |
          curl -fsSL --create-dirs -o "$RUNNER_TEMP/bin/swc-gen" "${URL:?set the repository variable SWC_GEN_URL}"
          echo "$SHA256  $RUNNER_TEMP/bin/swc-gen" | sha256sum --check
          chmod +x "$RUNNER_TEMP/bin/swc-gen"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      # With --confine, a pull request cannot have the runner's own files read.
      - name: Check the manifest
        run: swc-gen check "$MANIFEST" --confine . --locked --format github --deny-warnings

      - name: Check that the golden trees are current
        run: swc-gen golden "$MANIFEST" "$GOLDEN" --confine . --check

      # A pull request is checked out as a merge, whose first parent is the base branch.
      - name: Say what changes on which nodes
        if: github.event_name == 'pull_request'
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^
          mkdir -p "$RUNNER_TEMP/base/$GOLDEN"
          # A difference exits with 1. So does a fault, but it prints no result.
          swc-gen diff "$RUNNER_TEMP/base/$GOLDEN" "$GOLDEN" --format markdown >"$RUNNER_TEMP/diff.md" ||
            test -s "$RUNNER_TEMP/diff.md"
          cat "$RUNNER_TEMP/diff.md" >>"$GITHUB_STEP_SUMMARY"

      # A fork's token cannot comment. Its reviewers read the job's summary.
      - name: Comment on the pull request
        if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/diff.md"
