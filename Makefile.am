ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/include $(HIGHWAY_CFLAGS) $(HWLOC_CFLAGS) $(UCX_CFLAGS)
AM_CFLAGS = $(WARNINGS) -fvisibility=hidden -fno-plt
AM_CXXFLAGS = -std=c++20 $(AM_CFLAGS) -fopenmp-simd -fvisibility-inlines-hidden

# Each folder's Makefile.mk adds to these.
bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES = libcore.la
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = autogen.sh $(srcdir)/*.md docs

# Everything below the device interface, compiled once for all hosts.
libcore_la_SOURCES =
libcore_la_LIBADD = $(HIGHWAY_LIBS) $(HWLOC_LIBS) -lpthread -ldl

include bench/Makefile.mk
include examples/Makefile.mk
include include/Makefile.mk
include maint/Makefile.mk
include test/Makefile.mk
include src/base/Makefile.mk
include src/datatype/Makefile.mk
include src/device/Makefile.mk
include src/collective/Makefile.mk
include src/onesided/Makefile.mk
include src/host/common/Makefile.mk
include src/host/openmpi/Makefile.mk
include src/host/preload/Makefile.mk
include src/tools/Makefile.mk
include test/unit/Makefile.mk
include test/unit/device/Makefile.mk
include bench/kernels.mk
include test/unit/collective/Makefile.mk
include test/unit/network/Makefile.mk

# The tests that need no installation. test/run has the rest.
if HAVE_GTEST
TESTS = test/unit/collective_test test/unit/datatype_test test/unit/device_test test/unit/network_test
endif
