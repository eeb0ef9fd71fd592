# shellcheck shell=bash
command -v bwrap >/dev/null || need_debian bubblewrap
need_python run pytest-xdist==3.8.0 pytest-cov==7.0.0
need_node run jest@29.7.0 vitest@3.2.4 vite@6.3.6 mocha@11.7.4 typescript@5.9.3 @types/node@20.19.19
need_debian junit5 default-jdk-headless
command -v go >/dev/null || need_conda go go-nocgo=1.24
