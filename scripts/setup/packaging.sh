# shellcheck shell=bash
need_python packaging maturin==1.17.2 uv==0.13.15
