EXTRA_DIST += $(srcdir)/examples/*.c
