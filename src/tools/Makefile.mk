bin_PROGRAMS += sidewire
sidewire_SOURCES = \
	src/host/preload/loader/environment.c \
	src/tools/commands.hpp \
	src/tools/hosts.cpp \
	src/tools/hosts.hpp \
	src/tools/info.cpp \
	src/tools/launch.cpp \
	src/tools/machine.cpp \
	src/tools/machine.hpp \
	src/tools/main.cpp
sidewire_CPPFLAGS = $(AM_CPPFLAGS) -DSIDEWIRE_BINDIR='"$(bindir)"' -DSIDEWIRE_LIBDIR='"$(libdir)"' \
	-DSIDEWIRE_DATADIR='"$(pkgdatadir)"'
sidewire_LDADD = libcore.la

dist_man1_MANS = src/tools/sidewire.1

# sidewire bench compiles the benchmark with the user's own MPI.
dist_pkgdata_SCRIPTS = src/tools/bench
benchmarkdir = $(pkgdatadir)/rma
benchmark_DATA = bench/rma/bench.h bench/rma/collectives.c bench/rma/epochs.c bench/rma/layouts.c \
	bench/rma/main.c bench/rma/timing.c bench/rma/transfers.c bench/rma/words.c
