/* `zcache status`: reads ZooKeeper afresh, asks every node, and answers with one JSON document. */
#pragma once

#include "proto/json/json.h"
#include "server/cluster/roles/survey.h"

struct status {
    struct list waiting; /* calls for the next survey */
    struct list asking;  /* calls for the one under way */
    struct survey survey;
};

void status_init(struct status *status);
void status_submit(struct partition *node, struct call *call);
void status_advance(struct partition *node);

/* A member that is null unless it is known. */
void status_write_figure(struct json_writer *json, const char *key, bool known, uint64_t figure);
