libcore_la_SOURCES += \
	src/base/bytes.hpp \
	src/base/counters.hpp \
	src/base/descriptor.hpp \
	src/base/dissemination.hpp \
	src/base/error.hpp \
	src/base/fifo.hpp \
	src/base/float_modes.hpp \
	src/base/interface.hpp \
	src/base/loaded_libraries.cpp \
	src/base/loaded_libraries.hpp \
	src/base/prefetch.hpp \
	src/base/settings.cpp \
	src/base/settings.hpp \
	src/base/signals.hpp \
	src/base/spin_lock.hpp \
	src/base/strided_ranges.hpp \
	src/base/topology.cpp \
	src/base/topology.hpp \
	src/base/version.cpp \
	src/base/version.hpp

BUILT_SOURCES += build_id.h
CLEANFILES += build_id.h
build_id.h: $(libcore_la_SOURCES)
	$(AM_V_GEN)(cd $(srcdir) && cat $(libcore_la_SOURCES)) | cksum | \
		sed 's/^\([0-9]*\).*/#define SIDEWIRE_BUILD_ID \1U/' >$@
