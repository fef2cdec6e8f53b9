// Reads and restricts this process through Linux's own interfaces.
#include <errno.h>
#include <glob.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "support.h"

// Root may attach to an undumpable process, so the capabilities go too.
void become_undumpable(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    CHECK(syscall(SYS_capset, &header, none) == 0, "capset: %s", strerror(errno));
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0, "prctl: %s", strerror(errno));
}

void refuse_cross_memory_attach(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {LENGTH(rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl: %s", strerror(errno));
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0,
          "seccomp: %s", strerror(errno));
    char byte = 0;
    struct iovec one = {&byte, 1};
    CHECK(process_vm_readv(getpid(), &one, 1, &one, 1, 0) < 0, "the filter lets process_vm_readv through");
}

static glob_t descriptor_paths(void) {
    glob_t paths;
    CHECK(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &paths) == 0, "cannot list /proc/self/fd");
    return paths;
}

int open_descriptors(void) {
    glob_t paths = descriptor_paths();
    const int count = (int)paths.gl_pathc;
    globfree(&paths);
    return count;
}

// A memory file keeps its pages after they have left the resident set.
static int64_t bytes_in_memory_files(void) {
    glob_t paths = descriptor_paths();
    int64_t bytes = 0;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct stat file;
        if (stat(paths.gl_pathv[i], &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0)
            bytes += file.st_blocks * 512;
    }
    globfree(&paths);
    return bytes;
}

static int64_t status_bytes(const char* format) {
    char line[256];
    long kibibytes = -1;
    FILE* file = fopen("/proc/self/status", "r");
    CHECK(file, "cannot read /proc/self/status");
    while (fgets(line, sizeof line, file) && sscanf(line, format, &kibibytes) != 1) continue;
    fclose(file);
    CHECK(kibibytes >= 0, "/proc/self/status has no line like '%s'", format);
    return kibibytes * KIB;
}

int64_t memory_held(void) {
    const int64_t mapped = status_bytes("RssShmem: %ld"), in_files = bytes_in_memory_files();
    return status_bytes("RssAnon: %ld") + (mapped > in_files ? mapped : in_files);
}

bool library_is_loaded(const char* name) {
    char line[4096];
    bool found = false;
    FILE* file = fopen("/proc/self/maps", "r");
    CHECK(file, "cannot read /proc/self/maps");
    while (!found && fgets(line, sizeof line, file)) found = strstr(line, name);
    fclose(file);
    return found;
}
