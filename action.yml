name: leaktrace
description: Installs the leaktrace leak checker, and optionally runs a command under it.
branding:
  icon: droplet
  color: blue

inputs:
  tarball:
    description: The path or URL of a portable tarball to install.
    default: ''
  release:
    description: The tag of a release of this action's repository to install. Without it or a tarball, leaktrace is built.
    default: ''
  sha256:
    description: The checksum that the tarball or the release's file must have.
    default: ''
  run:
    description: Bash commands to check. Without them, the action only puts leaktrace on PATH.
    default: ''
  options:
    description: Options for `leaktrace run`. Quotes group words; nothing is expanded.
    default: ''
  working-directory:
    description: Where the commands run.
    default: '.'

outputs:
  prefix:
    description: Where leaktrace is installed.
    value: ${{ steps.install.outputs.prefix }}
  verdict:
    description: pass, fail or unchecked.
    value: ${{ steps.check.outputs.verdict }}
  exit-code:
    description: The exit status of `leaktrace run`.
    value: ${{ steps.check.outputs.exit-code }}
  reports:
    description: The directory of the reports.
    value: ${{ steps.check.outputs.reports }}
  text:
    description: The path of the text report.
    value: ${{ steps.check.outputs.text }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.check.outputs.junit }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action/install.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        ACTION_TARBALL: ${{ inputs.tarball }}
        ACTION_RELEASE: ${{ inputs.release }}
        ACTION_SHA256: ${{ inputs.sha256 }}
    - id: check
      if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/check.sh"
      env:
        ACTION_PREFIX: ${{ steps.install.outputs.prefix }}
        ACTION_RUN: ${{ inputs.run }}
        ACTION_OPTIONS: ${{ inputs.options }}
