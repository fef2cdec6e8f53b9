libcore_la_SOURCES += \
	src/device/bootstrap.cpp \
	src/device/bootstrap.hpp \
	src/device/channel.hpp \
	src/device/counters.hpp \
	src/device/descriptor.hpp \
	src/device/device.cpp \
	src/device/device.hpp \
	src/device/directory.cpp \
	src/device/directory.hpp \
	src/device/error.hpp \
	src/device/fifo.hpp \
	src/device/liveness.cpp \
	src/device/liveness.hpp \
	src/device/loaded_libraries.cpp \
	src/device/loaded_libraries.hpp \
	src/device/memory/arena.cpp \
	src/device/memory/arena.hpp \
	src/device/memory/arena_view.cpp \
	src/device/memory/arena_view.hpp \
	src/device/memory/available.cpp \
	src/device/memory/available.hpp \
	src/device/memory/free_ranges.cpp \
	src/device/memory/free_ranges.hpp \
	src/device/memory/sparse_table.hpp \
	src/device/network/connection.cpp \
	src/device/network/connection.hpp \
	src/device/network/frame.cpp \
	src/device/network/frame.hpp \
	src/device/network/network.cpp \
	src/device/network/network.hpp \
	src/device/network/tcp_watch.cpp \
	src/device/network/tcp_watch.hpp \
	src/device/network/transport.hpp \
	src/device/network/ucx_context.cpp \
	src/device/network/ucx_context.hpp \
	src/device/network/ucx_library.cpp \
	src/device/network/ucx_library.hpp \
	src/device/network/ucx_rdma.cpp \
	src/device/network/ucx_rdma.hpp \
	src/device/network/ucx_transport.cpp \
	src/device/network/ucx_transport.hpp \
	src/device/node/neighbour.cpp \
	src/device/node/neighbour.hpp \
	src/device/node/node.cpp \
	src/device/node/node.hpp \
	src/device/node/postbox.cpp \
	src/device/node/postbox.hpp \
	src/device/node/ring.cpp \
	src/device/node/ring.hpp \
	src/device/node/stall.cpp \
	src/device/node/stall.hpp \
	src/device/outbox.cpp \
	src/device/outbox.hpp \
	src/device/peer.hpp \
	src/device/progress_thread.cpp \
	src/device/progress_thread.hpp \
	src/device/progressions.hpp \
	src/device/request.hpp \
	src/device/settings.cpp \
	src/device/settings.hpp \
	src/device/signals.hpp \
	src/device/spin_lock.hpp \
	src/device/team.cpp \
	src/device/team.hpp \
	src/device/topology.cpp \
	src/device/topology.hpp \
	src/device/version.cpp \
	src/device/version.hpp \
	src/device/wait.cpp \
	src/device/wait.hpp

BUILT_SOURCES += build_id.h
CLEANFILES += build_id.h
build_id.h: $(libcore_la_SOURCES)
	$(AM_V_GEN)(cd $(srcdir) && cat $(libcore_la_SOURCES)) | cksum | \
		sed 's/^\([0-9]*\).*/#define SIDEWIRE_BUILD_ID \1U/' >$@
