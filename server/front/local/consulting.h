/* Figures that only the leader knows, for a command that must not wait long for it. */
#pragma once

#include "server/front/local/handlers.h"

/* `figures` are what ZC.FIGURES gave, or empty if this node's own must do. */
typedef void figures_reader(struct context *context, struct slice figures);

/* Has `read` write the reply, now or later. If the leader does not answer promptly, it gets what
 * this node knows. */
void with_figures(struct context *context, figures_reader *read);

/* Appends the lines of one section of partition_write_figures. */
void figures_append(const struct context *context, struct slice figures, const char *title,
                    struct buffer *text);

/* Cuts the first line off `lines`, and returns it without its end. */
struct slice figures_take_line(struct slice *lines);
