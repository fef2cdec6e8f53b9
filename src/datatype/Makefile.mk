libcore_la_SOURCES += \
	src/datatype/blocks.cpp src/datatype/blocks.hpp \
	src/datatype/builders.cpp src/datatype/builders.hpp \
	src/datatype/element.hpp \
	src/datatype/fold.hpp \
	src/datatype/form.hpp \
	src/datatype/index_list.cpp \
	src/datatype/interface.hpp \
	src/datatype/layout.cpp src/datatype/layout.hpp \
	src/datatype/marks.cpp src/datatype/marks.hpp \
	src/datatype/memo.hpp \
	src/datatype/mover.cpp src/datatype/mover.hpp \
	src/datatype/segment.cpp src/datatype/segment.hpp \
	src/datatype/sequence.cpp \
	src/datatype/tolerance.cpp src/datatype/tolerance.hpp \
	src/datatype/transfer.cpp src/datatype/transfer.hpp \
	src/datatype/vector_setting.hpp \
	src/datatype/walk.hpp \
	src/datatype/wire_map.cpp src/datatype/wire_map.hpp

# A fused multiply-add rounds differently, and a result must not depend on the kernel that formed it.
# GCC's vectoriser fuses complex products whatever -ffp-contract says.
noinst_LTLIBRARIES += libkernels.la
libcore_la_LIBADD += libkernels.la
libkernels_la_CXXFLAGS = $(AM_CXXFLAGS) -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize
libkernels_la_SOURCES = \
	src/datatype/blocks-inl.hpp \
	src/datatype/halves-inl.hpp \
	src/datatype/kernels.cpp src/datatype/kernels.hpp \
	src/datatype/loops-inl.hpp \
	src/datatype/operations-inl.hpp \
	src/datatype/pairs.hpp src/datatype/pairs-inl.hpp \
	src/datatype/shuffles-inl.hpp \
	src/datatype/wide-inl.hpp
