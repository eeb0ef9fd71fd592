# shellcheck shell=bash
need_conda action act=0.2.87 actionlint=1.7.12 zizmor=1.23.1 shellcheck=0.11.0
need_node action @octokit/openapi@24.0.0 @octokit/openapi-webhooks@12.1.0
