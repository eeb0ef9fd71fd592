# shellcheck shell=bash
need_python base pytest==8.4.2 ruff==0.14.0 mypy==1.18.2
