if HAVE_GTEST
check_PROGRAMS += test/unit/network_test
test_unit_network_test_SOURCES = \
	test/unit/network/connection_test.cpp \
	test/unit/network/fabric.cpp test/unit/network/fabric.hpp \
	test/unit/network/simulation.cpp test/unit/network/simulation.hpp \
	test/unit/protocol/fences_test.cpp \
	test/unit/protocol/locks_test.cpp \
	test/unit/protocol/programs_test.cpp \
	test/unit/protocol/rdma_test.cpp \
	test/unit/protocol/scale_test.cpp \
	test/unit/protocol/trips_test.cpp
test_unit_network_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit $(GTEST_CFLAGS)
test_unit_network_test_LDADD = libcore.la $(GTEST_LIBS)
endif
