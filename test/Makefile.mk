EXTRA_DIST += test/run test/tests.toml test/verdicts_test.py $(srcdir)/test/runner/*.py test/mpi test/parity test/hosts test/fuzz
EXTRA_DIST += test/bindings test/models $(srcdir)/test/tools/*.*
