libcore_la_SOURCES += \
	src/collective/dissemination.hpp
