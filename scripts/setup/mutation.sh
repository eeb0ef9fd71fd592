# shellcheck shell=bash
need_node mutation mutation-testing-report-schema@3.8.4
