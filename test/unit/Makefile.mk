if HAVE_GTEST
check_PROGRAMS += test/unit/datatype_test
test_unit_datatype_test_SOURCES = \
	test/unit/datatype/layout_test.cpp \
	test/unit/datatype/model.cpp test/unit/datatype/model.hpp \
	test/unit/datatype/model_values.cpp \
	test/unit/datatype/segment_test.cpp \
	test/unit/datatype/transfer_test.cpp \
	test/unit/datatype/wire_map_test.cpp
test_unit_datatype_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
test_unit_datatype_test_LDADD = libcore.la $(GTEST_LIBS)
endif
