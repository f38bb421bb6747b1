// The newest entries of the leader's slow log.

import { byId, element, show } from "./dom.js";
import * as format from "./format.js";

function slowRow({ words, duration_us, time_ms, client }) {
  const isQuery = words[0].toUpperCase() === "ZC.QUERY";
  const text = format.visible(words.slice(isQuery ? 1 : 0).join(" "));
  return element("li", {},
    element("strong", {}, format.micros(duration_us)),
    element("code", { class: "clip", title: text }, text),
    element("time", { class: "muted", title: client }, format.clock(time_ms)));
}

export const showSlowLog = (entries) => show(byId("slow-log"), entries.map(slowRow));
