check_PROGRAMS += bench/kernels
bench_kernels_SOURCES = bench/kernels.cpp
bench_kernels_LDADD = libcore.la
