if HAVE_GTEST
check_PROGRAMS += test/unit/collective_test
test_unit_collective_test_SOURCES = \
	test/unit/collective/large_node_test.cpp \
	test/unit/collective/nodes_test.cpp \
	test/unit/network/fabric.cpp \
	test/unit/network/simulation.cpp
test_unit_collective_test_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test/unit $(GTEST_CFLAGS)
test_unit_collective_test_LDADD = libcore.la $(GTEST_LIBS)
endif
