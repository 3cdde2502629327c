# Copy to .github/workflows/phasegate.yml in the fleet's repository. docs/ci.md lists the variables and the secret.
name: phasegate

on: pull_request

permissions:
  contents: read

concurrency:
  group: phasegate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  ARCHIVE_URL: ${{ vars.PHASEGATE_ARCHIVE_URL }}
  ARCHIVE_SHA256: ${{ vars.PHASEGATE_ARCHIVE_SHA256 }}

jobs:
  # It needs no cluster and no secret.
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Install phasegate
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output phasegate.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  phasegate.tar.gz" | sha256sum --check
          tar --extract --file phasegate.tar.gz --strip-components 1
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: phasegate validate

  # Leave this out if the daemon has a token for the forge: it then comments by itself.
  comment:
    # Forks and Dependabot get no secrets, and a token that cannot comment.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest # It must reach the clusters' API servers.
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - name: Install phasegate
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output phasegate.tar.gz "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  phasegate.tar.gz" | sha256sum --check
          tar --extract --file phasegate.tar.gz --strip-components 1
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      # It fetches both sides by itself, so there is no checkout.
      - name: Report what merging will do
        env:
          PR: ${{ github.event.pull_request.number }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.PHASEGATE_KUBECONFIG }}
          PHASEGATE_FORGE_TOKEN: ${{ github.token }}
          PHASEGATE_GIT_TOKEN: ${{ github.token }}
        run: |
          (umask 077 && printenv KUBECONFIG_TEXT >"$KUBECONFIG")
          phasegate comment --pr "$PR" --forge github --repo "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
