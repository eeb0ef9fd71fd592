- id: patchgate
  name: patchgate
  description: Block changes that weaken tests or break the repository's rules
  entry: packaging/pre-commit
  language: script
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
