EXTRA_DIST += maint/check maint/check-hosts maint/yield_when_idle.c maint/conformance maint/conformance.toml maint/lint maint/mpich_suite.py \
    maint/quickstart maint/setup.sh maint/tidy.py \
    .ci/run .clang-format .clang-tidy .flake8 mypy.ini LICENSE
