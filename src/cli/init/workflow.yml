name: patchgate

on:
  pull_request:
    # `edited` covers a change of base, and a description that declares a behaviour change.
    types: [opened, synchronize, reopened, edited]
  merge_group:
  issue_comment:
    types: [created, edited, deleted]

permissions: {}

jobs:
#FIRST_JOB
  # Keep this name, and give the job no further `if`: GitHub counts a skipped job as passed.
  patchgate:
#CONDITION
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      checks: read # a fork's earlier verdict
      contents: read # the code
      pull-requests: write # the comment
      statuses: write # the verdict
    concurrency:
      # A job that is cancelled while it runs can stay the required check. The gate stops by itself after a push.
      group: patchgate-${{ github.event.pull_request.number }}-${{ github.event.pull_request.head.sha || github.sha }}
      cancel-in-progress: false
    steps:
#GATE_STEPS
  # Answers `/patchgate` comments. It never checks out or runs the pull request.
  commands:
    if: >-
      github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/patchgate') || contains(github.event.changes.body.from, '/patchgate'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # to run the gate again
      checks: read # a fork's verdict
      contents: read # the policy
      pull-requests: write # the answer
      statuses: write # the verdict
    concurrency:
      group: patchgate-commands-${{ github.event.issue.number }}
    steps:
#COMMAND_STEPS
