/* Figures that only the leader knows, for a command that must not wait long for it. */
#pragma once

#include "server/front/local/handlers.h"

/* `figures` are as partition_write_figures gives them. */
typedef void figures_reader(struct context *context, struct slice figures);

/* Has `read` write the reply, now or later. If the leader does not answer promptly, it gets what
 * this node knows. */
void with_figures(struct context *context, figures_reader *read);

/* The lines under "# `title`"; empty if there are none. */
struct slice figures_section(struct slice figures, const char *title);

/* Cuts the first line off `lines`, and returns it without its end. */
struct slice figures_take_line(struct slice *lines);
