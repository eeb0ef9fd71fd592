# shellcheck shell=bash
need_debian postgresql openssl
# Debian keeps the server's programs off PATH.
TEST_POSTGRES_BIN=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
export TEST_POSTGRES_BIN
