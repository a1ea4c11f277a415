/* Answers the FPGA drivers' ioctls in place of the kernel. See fpga_ioctl.py. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/fpga-dfl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OPAE_MAGIC = 0xB5, ID_DIGITS = 32 };

static char folder[PATH_MAX];

static const char *in_folder(const char *format, ...) {
    static char path[2 * PATH_MAX];
    va_list values;
    va_start(values, format);
    int used = sprintf(path, "%s/", folder);
    vsnprintf(path + used, sizeof path - used, format, values);
    va_end(values);
    return path;
}

static int read_word(const char *path, char word[64]) {
    FILE *file = fopen(path, "r");
    int found = file && fscanf(file, "%63s", word) == 1;
    if (file) fclose(file);
    return found;
}

static uint64_t setting(const char *name) {
    char word[64];
    return read_word(in_folder("%s", name), word) ? strtoull(word, NULL, 10) : 0;
}

/* Compares inodes, as a chroot need not have /proc. */
static int find_node(int fd, char name[NAME_MAX + 1]) {
    struct stat opened, candidate;
    glob_t nodes;
    name[0] = 0;
    if (fstat(fd, &opened) || glob(in_folder("root/dev/*-*.[0-9]*"), 0, NULL, &nodes)) return 0;
    for (size_t i = 0; i < nodes.gl_pathc; i++)
        if (!stat(nodes.gl_pathv[i], &candidate) && candidate.st_dev == opened.st_dev &&
            candidate.st_ino == opened.st_ino)
            strcpy(name, strrchr(nodes.gl_pathv[i], '/') + 1);
    globfree(&nodes);
    return name[0];
}

static void record(const char *call, const char *node, uint32_t port, const char *payload) {
    FILE *calls = fopen(in_folder("calls"), "a");
    fprintf(calls, "%s %s %u %s\n", call, node, port, payload);
    fclose(calls);
}

static int fail(int number) {
    errno = number;
    return -1;
}

/* The port is beside its FME, or on one of the card's virtual functions. */
static int find_afu_id(const char *fme, uint32_t port, char path[2 * PATH_MAX]) {
    const char *pattern = "root/sys/bus/platform/devices/%s/../{.,../../virtfn*/*/*}/*-port.*/id";
    char word[64];
    glob_t ids;
    path[0] = 0;
    if (glob(in_folder(pattern, fme), GLOB_BRACE, NULL, &ids)) return 0;
    for (size_t i = 0; i < ids.gl_pathc; i++)
        if (read_word(ids.gl_pathv[i], word) && strtoul(word, NULL, 0) == port)
            sprintf(path, "%.*safu_id", (int)strlen(ids.gl_pathv[i]) - 2, ids.gl_pathv[i]);
    globfree(&ids);
    return path[0];
}

static int reconfigure(const char *fme, struct dfl_fpga_fme_port_pr *request, int opae) {
    char afu_id[64] = "", afu_path[2 * PATH_MAX], copy[2 * PATH_MAX];
    const char *payload = (const char *)(uintptr_t)request->buffer_address;
    if (request->argsz != sizeof *request + (opae ? 8 : 0) || request->flags ||
        !find_afu_id(fme, request->port_id, afu_path))
        return fail(EINVAL);

    strcpy(copy, in_folder("payload-XXXXXX"));
    FILE *file = fdopen(mkstemp(copy), "w");
    fwrite(payload, 1, request->buffer_size, file);
    fclose(file);
    record("pr", fme, request->port_id, strrchr(copy, '/') + 1);

    if (opae) *(uint64_t *)(request + 1) = setting("status");
    if (setting("errno")) return fail(setting("errno"));
    if (!read_word(in_folder("afu_id"), afu_id) && request->buffer_size >= ID_DIGITS)
        memcpy(afu_id, payload, ID_DIGITS);
    if (strspn(afu_id, "0123456789abcdef") == ID_DIGITS && (file = fopen(afu_path, "w"))) {
        fprintf(file, "%s\n", afu_id);
        fclose(file);
    }
    return 0;
}

static int answer_port(unsigned command, uint32_t *words, int opae) {
    if (command == _IOC_NR(DFL_FPGA_PORT_GET_INFO)) {
        if (words[0] != (opae ? 24 : sizeof(struct dfl_fpga_port_info))) return fail(EINVAL);
        words[opae ? 3 : 2] = 2;
        return 0;
    }
    if (command != _IOC_NR(DFL_FPGA_PORT_GET_REGION_INFO)) return fail(EINVAL);
    struct dfl_fpga_port_region_info *region = (void *)words;
    if (region->argsz != sizeof *region || region->index > 1) return fail(EINVAL);
    region->size = region->index ? 4096 : 262144;
    region->offset = region->index ? 262144 : 0;
    return 0;
}

static int answer_fme(const char *fme, unsigned long request, uint32_t *words, int opae) {
    if (request == (opae ? 0xB580 : DFL_FPGA_FME_PORT_PR))
        return reconfigure(fme, (void *)words, opae);
    int release = request == (opae ? 0xB581 : DFL_FPGA_FME_PORT_RELEASE);
    int assign = request == (opae ? 0xB582 : DFL_FPGA_FME_PORT_ASSIGN);
    if (!(release || assign) || (opae && words[0] != 12)) return fail(EINVAL);
    record(release ? "release" : "assign", fme, words[opae ? 2 : 0], "-");
    return setting("errno") ? fail(setting("errno")) : 0;
}

int ioctl(int fd, unsigned long request, void *argument) {
    char node[NAME_MAX + 1];
    Dl_info self;
    int opae = _IOC_TYPE(request) == OPAE_MAGIC;
    if (!opae && _IOC_TYPE(request) != DFL_FPGA_MAGIC)
        return syscall(SYS_ioctl, fd, request, argument);

    dladdr(folder, &self);
    *strrchr(strcpy(folder, self.dli_fname), '/') = 0;
    if (!find_node(fd, node) || opae != !strncmp(node, "intel-fpga-", 11)) return fail(ENOTTY);
    if (_IOC_NR(request) == _IOC_NR(DFL_FPGA_GET_API_VERSION)) return DFL_FPGA_API_VERSION;
    if (strstr(node, "-port.")) return answer_port(_IOC_NR(request), argument, opae);
    return answer_fme(node, request, argument, opae);
}
