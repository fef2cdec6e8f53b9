if HAVE_GTEST
check_PROGRAMS += test/unit/device_test
test_unit_device_test_SOURCES = \
	test/unit/device/arena_test.cpp \
	test/unit/device/strided_ranges_test.cpp \
	test/unit/device/ring_test.cpp \
	test/unit/device/settings_test.cpp \
	test/unit/onesided/locks_test.cpp \
	test/unit/onesided/regions_test.cpp
test_unit_device_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
test_unit_device_test_LDADD = libcore.la $(GTEST_LIBS)
endif
