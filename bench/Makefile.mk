EXTRA_DIST += bench/compare bench/install-hosts bench/rma
