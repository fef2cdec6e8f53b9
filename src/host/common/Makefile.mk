# Compiled once for each host.
host_common_sources = \
	src/host/common/alloc_mem.cpp \
	src/host/common/alloc_mem.hpp \
	src/host/common/collectives.cpp \
	src/host/common/collectives.hpp \
	src/host/common/collectives_staging.cpp \
	src/host/common/collectives_staging.hpp \
	src/host/common/comm_state.cpp \
	src/host/common/comm_state.hpp \
	src/host/common/datatypes.cpp \
	src/host/common/datatypes.hpp \
	src/host/common/decode.cpp \
	src/host/common/decode.hpp \
	src/host/common/description.h \
	src/host/common/errors.cpp \
	src/host/common/errors.hpp \
	src/host/common/hints.cpp \
	src/host/common/hints.hpp \
	src/host/common/host_window.cpp \
	src/host/common/host_window.hpp \
	src/host/common/patience.cpp \
	src/host/common/patience.hpp \
	src/host/common/predefined.cpp \
	src/host/common/predefined.hpp \
	src/host/common/process_sets.cpp \
	src/host/common/process_sets.hpp \
	src/host/common/roll_call.cpp \
	src/host/common/roll_call.hpp \
	src/host/common/runtime.cpp \
	src/host/common/runtime.hpp \
	src/host/common/startup.cpp \
	src/host/common/startup.hpp \
	src/host/common/strided.cpp \
	src/host/common/strided.hpp

# The adapter's start and end, and its communicators.
adapter_process_sources = \
	src/host/preload/collectives.cpp \
	src/host/preload/comm_table.cpp \
	src/host/preload/comm_table.hpp \
	src/host/preload/process.cpp \
	src/host/preload/session.cpp \
	src/host/preload/session.hpp \
	src/host/preload/spawn.cpp \
	src/host/preload/spawn.hpp \
	src/host/preload/spawn_command.cpp \
	src/host/preload/spawn_command.hpp \
	src/host/preload/windows.hpp
