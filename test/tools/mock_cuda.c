// Built as libcuda.so.1: a driver that finds no device.
enum { NO_DEVICE = 100 };

int cuInit(unsigned flags) {
    (void)flags;
    return NO_DEVICE;
}
