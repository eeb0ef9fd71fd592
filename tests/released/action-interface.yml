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
  binary:
    description: The path of a patchgate binary to use, in place of a release or a build.
  sha256:
    description: The checksum that the release's binary must have, in place of the one published with it.

outputs:
  verdict:
    description: pass, block or undecided. Empty when the event called for no verdict.
    value: ${{ steps.gate.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.report }}
