// A line chart of the latest samples, with their present value above it.

import { element, say, shape, show } from "./dom.js";
import * as format from "./format.js";

const WIDTH = 300;
const HEIGHT = 100;
const SHORTEST_SPAN_MS = 60_000;

// The next round number, so that the scale seldom moves.
function roundUp(value, base) {
  if (!(value > 0)) return 1;
  const unit = base ** Math.floor(Math.log(value) / Math.log(base));
  const decade = unit * 10 ** Math.floor(Math.log10(value / unit));
  return decade * ([1, 2, 4, 6, 8].find((step) => step * decade >= value) ?? 10);
}

// Splits points where a figure is not known, so that an outage shows as a gap.
function stretches(points) {
  const found = [[]];
  for (const point of points) {
    if (Number.isFinite(point.y)) found.at(-1).push(point);
    else found.push([]);
  }
  return found.filter((stretch) => stretch.length > 0);
}

function trace(points, position) {
  const line = "M" + points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L");
  const area = `${line}V${HEIGHT}H${points[0].x.toFixed(1)}Z`;
  return shape("g", { class: `series${position}` },
    shape("path", { class: "area", d: area }),
    shape("path", { class: "trace", d: line }));
}

const across = (y) => shape("path", { class: "grid", d: `M0,${y}H${WIDTH}` });
const upright = (kind, x) => shape("path", { class: kind, d: `M${x},0V${HEIGHT}` });

export class Chart {
  #options;
  #samples = [];
  #pointedShare = null;
  #reading = element("p", { class: "reading" });
  #detail = element("p", { class: "legend" });
  #scale = element("span");
  #span = element("span");
  #plot = shape("svg", {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });

  // `series` maps members of a sample to their legends, and the first is the headline. `unit`
  // formats a figure. `top` fixes the scale, which is otherwise round in powers of `base`.
  constructor(card, options) {
    this.#options = { base: 10, ...options };
    const axis = element("p", { class: "axis" }, this.#span, this.#scale);
    card.append(this.#reading, this.#detail, this.#plot, axis);
    this.#plot.addEventListener("pointermove", ({ offsetX }) =>
      this.#pointAt(offsetX / this.#plot.clientWidth));
    this.#plot.addEventListener("pointerleave", () => this.#pointAt(null));
  }

  #pointAt(share) {
    this.#pointedShare = share;
    this.draw(this.#samples);
  }

  draw(samples) {
    this.#samples = samples;
    const { series, unit, base } = this.#options;
    const members = Object.keys(series);
    const newest = samples.at(-1);
    const spanMs = Math.max(SHORTEST_SPAN_MS, newest.pageMs - samples[0].pageMs);
    const figures = samples.flatMap((sample) => members.map((member) => sample[member]));
    const top = this.#options.top ?? roundUp(Math.max(...figures.filter(Number.isFinite)), base);

    const x = (sample) => WIDTH * (1 - (newest.pageMs - sample.pageMs) / spanMs);
    const points = (member) =>
      samples.map((sample) => ({ x: x(sample), y: HEIGHT * (1 - (sample[member] ?? NaN) / top) }));
    const pointed = this.#pointedShare === null
      ? null
      : samples.find((sample) => x(sample) >= this.#pointedShare * WIDTH);

    show(this.#plot, [
      ...[0, HEIGHT / 2, HEIGHT].map(across),
      ...members.flatMap((member, position) =>
        stretches(points(member)).map((stretch) => trace(stretch, position))),
      ...samples.filter((each) => each.failedOver).map((each) => upright("failover", x(each))),
      ...(pointed ? [upright("cursor", x(pointed))] : []),
    ]);
    say(this.#scale, `0 to ${unit(top)}`);
    const span = `last ${format.seconds(spanMs / 1000)}`;
    say(this.#span, pointed ? format.clock(pointed.wallMs) : span);
    this.#describe(pointed ?? newest);
  }

  #describe(sample) {
    const { series, unit } = this.#options;
    const legends = Object.values(series);
    say(this.#reading, unit(sample[Object.keys(series)[0]]));
    show(this.#detail, legends.map((legend, position) =>
      element("span", { class: `series${position}` }, legend(sample))));
  }
}
