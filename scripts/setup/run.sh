# shellcheck shell=bash
command -v bwrap >/dev/null || need_debian bubblewrap
need_python run pytest-xdist==3.8.0 pytest-cov==7.0.0
need_node run jest@29.7.0 vitest@3.2.4 vite@6.3.6 mocha@11.7.4 typescript@5.9.3 @types/node@20.19.19
need_debian junit5 default-jdk-headless
command -v go >/dev/null || need_conda go go-nocgo=1.24
command -v cargo-nextest >/dev/null || need_conda nextest cargo-nextest=0.9.132

# The oldest and the newest version of each runner that docs/running.md names.
need_node oldest jest@27.5.1 vitest@1.6.1 mocha@9.2.2 ava@5.3.1 tap@16.3.10 bun@1.2.12
need_node newest jest@30.5.2 vitest@5.1.2 vite@8.4.6 mocha@12.0.3 ava@8.6.0 tap@21.8.0 bun@1.5.0 @yarnpkg/cli-dist@4.19.0
need_virtualenv oldest pytest==7.0.1 django==4.2.20
need_virtualenv newest pytest==9.2.0 django==5.2.20
need_conda node nodejs=26.10.0

need_debian maven libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java junit4
need_conda gradle gradle=9.3.1
