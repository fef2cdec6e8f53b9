EXTRA_DIST += maint/check maint/check-hosts maint/conformance maint/conformance.toml maint/host-leaks.txt \
    maint/keep_plugins.h maint/lint maint/mpich_suite.py maint/quickstart maint/sanitize maint/setup.sh \
    maint/sanitized_adapter.mk maint/tidy.py maint/unseen-order.txt maint/yield_when_idle.c \
    .ci/run .clang-format .clang-tidy .flake8 mypy.ini LICENSE
