/* The data folder, as server/disk's files. Only its owner can read it, and only one process at a
 * time can use it. */
#pragma once

#include <uv.h>

#include "server/disk/files.h"

struct folder {
    struct files files;
    uv_loop_t *loop;
    int descriptor;
    char boot_id[40];
};

/* Creates the folder if need be, and locks it until the process ends. Logs why it cannot. */
bool folder_open(struct folder *folder, uv_loop_t *loop, const char *path);
