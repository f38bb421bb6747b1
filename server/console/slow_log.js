// The newest entries of the leader's slow log.

import { byId, element, show } from "./dom.js";
import * as format from "./format.js";

function slowRow({ words, duration_us, time_ms, client }) {
  const isQuery = words[0].toUpperCase() === "ZC.QUERY";
  const text = isQuery ? format.sql(words.slice(1).join(" ")) : format.visible(words.join(" "));
  return element("li", {},
    element("strong", {}, format.micros(duration_us)),
    element("code", { class: "clip", title: text }, text),
    element("time", { class: "muted", title: client }, format.clock(time_ms)));
}

export const showSlowLog = (entries) => show(byId("slow-log"), entries.map(slowRow));
