EXTRA_DIST += bench/chart bench/clients bench/compare bench/install-hosts bench/overlap.c bench/rma \
	bench/socket.c bench/wide bench/comparison/__init__.py bench/comparison/groups.py bench/comparison/imb.py bench/comparison/jobs.py \
	bench/comparison/programs.py bench/comparison/results.py bench/comparison/tables.py
