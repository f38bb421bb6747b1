#include "server/io/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/memory.h"
#include "server/io/log.h"
#include "server/io/machine.h"

static int descriptor_of(struct files *files) {
    return CONTAINER_OF(files, struct folder, files)->descriptor;
}

static int fault_of(int result) {
    return result < 0 ? errno : 0;
}

static int open_file(struct files *files, const char *name, enum opening opening, int *file) {
    static const int flags[] = {[OPEN_OR_CREATE] = O_CREAT, [OPEN_EMPTY] = O_CREAT | O_TRUNC};
    *file = openat(descriptor_of(files), name, flags[opening] | O_RDWR | O_CLOEXEC | O_NOFOLLOW,
                   S_IRUSR | S_IWUSR);
    return fault_of(*file);
}

static void close_file(struct files *files, int file) {
    (void)files;
    close(file);
}

static int read_file(struct files *files, int file, uint64_t offset, void *bytes, size_t *length) {
    (void)files;
    for (size_t done = 0; done < *length;) {
        ssize_t count = pread(file, (char *)bytes + done, *length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) return errno;
        if (count == 0) *length = done;
        done += (size_t)MAX(count, 0);
    }
    return 0;
}

static int write_file(struct files *files, int file, uint64_t offset, struct slice bytes) {
    (void)files;
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count =
            pwrite(file, bytes.bytes + done, bytes.length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) return errno;
        done += (size_t)MAX(count, 0);
    }
    return 0;
}

static int sync_file(struct files *files, int file) {
    return fault_of(fsync(file == WHOLE_FOLDER ? descriptor_of(files) : file));
}

static int reserve(struct files *files, int file, uint64_t offset, size_t length) {
    (void)files;
    int fault;
    do fault = posix_fallocate(file, (off_t)offset, (off_t)length);
    while (fault == EINTR);
    return fault;
}

static int map(struct files *files, int file, uint64_t offset, size_t length, void **mapping) {
    (void)files;
    *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    return *mapping == MAP_FAILED ? errno : 0;
}

static void unmap(struct files *files, void *mapping, size_t length) {
    (void)files;
    munmap(mapping, length);
}

static int rename_file(struct files *files, const char *from, const char *to) {
    return fault_of(renameat(descriptor_of(files), from, descriptor_of(files), to));
}

static int remove_file(struct files *files, const char *name) {
    int fault = fault_of(unlinkat(descriptor_of(files), name, 0));
    return fault == ENOENT ? 0 : fault;
}

static void run_chore(uv_work_t *work) {
    struct chore *chore = work->data;
    chore->run(chore);
}

/* The loop has woken for this, so a turn follows. */
static void end_chore(uv_work_t *work, int status) {
    (void)status;
    ((struct chore *)work->data)->running = false;
    free(work);
}

static void delegate(struct files *files, struct chore *chore) {
    uv_work_t *work = must_allocate(sizeof *work);
    work->data = chore;
    uv_queue_work(CONTAINER_OF(files, struct folder, files)->loop, work, run_chore, end_chore);
}

/* A mapping has no other way to fail. The change in hand was not acknowledged, so none is lost. */
static void on_bus_error(int number) {
    static const char message[] =
        "zcached: a write to the journal failed (SIGBUS); check that the disk of --data-dir is "
        "sound and has room, and that nothing else changes its files\n";
    if (write(STDERR_FILENO, message, sizeof message - 1) < 0) _exit(128 + number);
    _exit(EXIT_FAILURE);
}

static void make_with_parents(const char *path) {
    char partial[PATH_MAX];
    for (size_t length = 1; length <= strlen(path) && length < sizeof partial; length++) {
        if (path[length] && path[length] != '/') continue;
        snprintf(partial, length + 1, "%s", path);
        mkdir(partial, S_IRWXU);
    }
}

/* Returns NULL, or what is wrong. */
static const char *take_possession(struct folder *folder, const char *path) {
    make_with_parents(path);
    int fault = fault_of(mkdir(path, S_IRWXU));
    if (fault && fault != EEXIST) return strerror(fault);
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0 || faccessat(folder->descriptor, ".", W_OK, AT_EACCESS) < 0)
        return strerror(errno);

    int lock;
    fault = open_file(&folder->files, "lock", OPEN_OR_CREATE, &lock);
    if (!fault) fault = fault_of(flock(lock, LOCK_EX | LOCK_NB));
    if (fault == EWOULDBLOCK) return "another zcached is using it";
    return fault ? strerror(fault) : NULL;
}

bool folder_open(struct folder *folder, uv_loop_t *loop, const char *path) {
    *folder = (struct folder){.loop = loop,
                              .files = {.path = path,
                                        .boot_id = folder->boot_id,
                                        .open = open_file,
                                        .close = close_file,
                                        .read = read_file,
                                        .write = write_file,
                                        .sync = sync_file,
                                        .reserve = reserve,
                                        .map = map,
                                        .unmap = unmap,
                                        .rename = rename_file,
                                        .remove = remove_file,
                                        .delegate = delegate}};
    const char *complaint = take_possession(folder, path);
    if (complaint) {
        log_line("cannot use --data-dir %s: %s; give each node a folder of its own that it can "
                 "write to",
                 path, complaint);
        return false;
    }
    if (!machine_boot_id(folder->boot_id, sizeof folder->boot_id))
        log_line("the kernel's boot id is unknown, so only a clean stop will keep the entries");
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGBUS, on_bus_error);
    return true;
}
