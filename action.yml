name: patchgate
description: A pre-merge gate that asks whether a pull request's green was earned.
branding:
  icon: shield
  color: green

inputs:
  token:
    description: Posts the verdict. It is never given to the pull request's code.
    default: ${{ github.token }}
  login:
    description: The account that `token` posts as.
    default: github-actions[bot]
  report-only:
    description: Post the verdict, but never hold up a merge.
    default: "false"
  no-run:
    description: Only read the change; execute nothing from it.
    default: "false"
  behaviour-changes:
    description: list, declare or approve, in place of the policy's `behaviour-changes.mode`.
  holdout:
    description: A folder of hidden tests, outside the checkout.
  holdout-repository:
    description: OWNER/NAME of a repository of hidden tests.
  holdout-token:
    description: A token that can read `holdout-repository`.
  results:
    description: The head's JUnit XML from an earlier step, in place of running the suite again.
  sarif:
    description: Also write the report as SARIF, to this file.
  artifact:
    description: Keep the HTML and JSON reports as an artifact of this name.
  stage:
    description: >-
      For a workflow of two jobs. `run` only runs the tests, and needs no token that can write. `post` runs nothing,
      and posts the verdict on what the other job observed.
  binary:
    description: The path of a patchgate binary to use, in place of a release or a build.
  sha256:
    description: The checksum that the binary must have. With it, the action is never built from source.
  release-token:
    description: A token that can read the releases of a private copy of this action. The default is `token`.

outputs:
  verdict:
    description: pass, block or undecided. Empty when the event called for no verdict.
    value: ${{ steps.gate.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - name: Find patchgate
      id: find
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        SHA256: ${{ inputs.sha256 }}
        GITHUB_TOKEN: ${{ inputs.release-token || inputs.token }}
        SOURCE_REPOSITORY: ${{ github.action_repository }}
        SOURCE_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/find.sh"

    # The job before a `post` has run the pull request outside the sandbox, and could have filled the cache.
    - name: Restore an earlier build
      id: cache
      if: steps.find.outputs.build-key != '' && inputs.stage != 'post'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.build-key }}

    - name: Build patchgate
      id: build
      if: steps.find.outputs.build-key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.binary }}
      run: bash "$GITHUB_ACTION_PATH/action/build.sh"

    # Saved now, and not at the job's end, when the pull request's code will have run. A comment's job may not save.
    - name: Save the build
      if: steps.build.outcome == 'success' && github.event_name != 'issue_comment'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.find.outputs.binary }}
        key: ${{ steps.find.outputs.build-key }}

    - name: Prepare the sandbox
      if: runner.os == 'Linux' && github.event_name != 'issue_comment' && inputs.no-run != 'true' && inputs.stage != 'post'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/sandbox.sh"

    # If there is none, the gate says so in its verdict.
    - name: Fetch what the other job observed
      if: inputs.stage == 'post'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: patchgate-observations
        path: ${{ runner.temp }}/patchgate-observations

    # `exec` leaves no shell above the gate with the token in its environment.
    - name: Run patchgate
      id: gate
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.binary }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PATCHGATE_HOLDOUT_TOKEN: ${{ inputs.holdout-token }}
        LOGIN: ${{ inputs.login }}
        REPORT_ONLY: ${{ inputs.report-only }}
        NO_RUN: ${{ inputs.no-run }}
        BEHAVIOUR_CHANGES: ${{ inputs.behaviour-changes }}
        HOLDOUT: ${{ inputs.holdout }}
        HOLDOUT_REPOSITORY: ${{ inputs.holdout-repository }}
        RESULTS: ${{ inputs.results }}
        SARIF: ${{ inputs.sarif }}
        ARTIFACT: ${{ inputs.artifact }}
        STAGE: ${{ inputs.stage }}
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    - name: Hand on what was observed
      if: inputs.stage == 'run'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: patchgate-observations
        overwrite: true
        retention-days: 30
        path: ${{ runner.temp }}/patchgate-observations

    - name: Keep the reports
      if: ${{ !cancelled() && steps.gate.outputs.html != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact }}
        overwrite: true
        path: |
          ${{ steps.gate.outputs.html }}
          ${{ steps.gate.outputs.report }}
