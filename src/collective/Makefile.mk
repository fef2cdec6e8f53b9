libcore_la_SOURCES += \
	src/collective/allreduce.cpp \
	src/collective/board.cpp \
	src/collective/board.hpp \
	src/collective/call.hpp \
	src/collective/communicator.cpp \
	src/collective/communicator.hpp \
	src/collective/data.cpp \
	src/collective/data.hpp \
	src/collective/doubling.cpp \
	src/collective/fan.cpp \
	src/collective/mail.cpp \
	src/collective/mail.hpp \
	src/collective/partition.cpp \
	src/collective/pull.cpp \
	src/collective/pull.hpp \
	src/collective/reduce.hpp \
	src/collective/roster.cpp \
	src/collective/roster.hpp \
	src/collective/scatter.cpp \
	src/collective/schedule.cpp \
	src/collective/schedule.hpp \
	src/collective/scheduler.cpp \
	src/collective/scheduler.hpp \
	src/collective/tree.cpp \
	src/collective/tree.hpp
