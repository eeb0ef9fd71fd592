# shellcheck shell=bash
command -v chromium >/dev/null || need_debian chromium fonts-dejavu-core
need_python agents pre-commit==4.7.0
need_node agents @modelcontextprotocol/sdk@1.32.3 playwright-core@1.66.1 axe-core@4.14.1 oxlint@1.99.0
