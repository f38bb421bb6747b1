/* The leader's decisions about who is in sync: whom to wait for, add to the view and drop from it,
 * and how to put the view back after a wipe. */
#pragma once

struct partition;

void membership_advance(struct partition *node);
