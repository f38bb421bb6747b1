/* What the targets share: a small node on the front's rig, and what they demand of it. */
#pragma once

#include <assert.h>

#include "tests/fuzz/target.h"
#include "tests/unit/front/rig.h"

/* For a node that runs alone, with no files. */
struct partition_config host_config(void);
struct rig host_open(struct partition_config config);

/* Closes it, having checked that it still serves a new client. */
void host_close(struct rig *rig);

/* Lets sleeping commands, leases and entries run out. */
void host_let_time_pass(struct client *client);

/* Sends inline commands on a new connection. False if a reply is an error. */
bool host_perform(struct rig *rig, const char *commands);

bool has_error_reply(const struct client *client);

/* A command in RESP's usual form. */
void append_command(struct buffer *output, const struct slice *words, size_t count);

/* Splits the next line of `text`, in place, into an array of slices. False at the end. */
bool take_words(char **text, struct buffer *words);
