/* Whether this node may found a cluster unbidden: there has never been one (Z5), every copy is
 * proven gone (X1), or --reset-after has passed (X3). */
#pragma once

struct partition;

/* Judges the founding's survey, which must be over. Returns the grounds, for the log, or NULL, and
 * may say what the node waits for. Where saved entries may be used (X5), it has them loaded first.
 */
const char *grounds_for_founding(struct partition *node);
