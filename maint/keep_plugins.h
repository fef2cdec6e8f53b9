// For maint/sanitize, in front of each test program. The leak check can excuse the memory of Open MPI's
// plug-ins only while they are still loaded.
__attribute__((weak)) int dlclose(void* library) {
    (void)library;
    return 0;
}
