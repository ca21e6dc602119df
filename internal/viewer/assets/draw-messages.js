// Draws messages as arrows from lane to lane.

/** @import { Frame } from "#frame.js" */
/** @import { Layers } from "#draw-picture.js" */
/** @import { Happening } from "#types.js" */
import { svg, text } from "#dom.js";
import { sentence } from "#explain.js";
import { INK, MUTED, RED } from "#styles.js";
import { count } from "#util.js";

/** More arrows than this cannot be read, and would be slow. */
const MOST = 500;

/** @type {(frame: Frame, layers: Layers) => void} */
export function drawMessages(frame, layers) {
  const { model, view } = frame;
  /** @type {(events: Happening[], noun: string, shown: boolean, draw: (e: Happening, few: boolean) => void) => void} */
  const drawAll = (events, noun, shown, draw) => {
    const seen = events.filter((e) => e.at >= view.from && (e.from ?? 0) <= view.to);
    if (seen.length === 0) return;
    if (!shown) layers.notes.push(`${count(seen.length, noun)} hidden`);
    else if (seen.length > MOST) layers.notes.push(`${count(seen.length, noun)}: zoom in to see them`);
    else seen.forEach((e) => draw(e, seen.length <= 60));
  };
  drawAll(model.messages, "message", view.messages, (e, few) => drawMessage(frame, e, few, layers));
  drawAll(model.heartbeats, "heartbeat", view.heartbeats, (e, few) => drawMessage(frame, e, few, layers));
  drawAll(model.stores, "request", true, (e) => drawRequest(frame, e, layers));
}

/** @type {(frame: Frame, e: Happening, labelled: boolean, layers: Layers) => void} */
function drawMessage(frame, e, labelled, layers) {
  const [sender, receiver] = [frame.boxes.get(e.node), frame.boxes.get(e.peer)];
  if (!sender || !receiver) return;
  const [x1, y1, lost, selected] = [frame.x(e.from ?? 0), sender.wire, e.kind === "lost", e === frame.view.selected];
  const [x2, y2] = [frame.x(e.at), lost ? y1 + (receiver.wire - y1) * 0.8 : receiver.wire];
  const stroke = lost ? RED : selected ? INK : MUTED;
  const line = `M${x1} ${y1}L${x2} ${y2}`;
  layers.messages.append(svg("g", { "data-event": e.index, "data-style": e.kind, opacity: selected ? 1 : labelled ? 0.8 : 0.4 },
    svg("title", {}, sentence(e)),
    svg("path", { d: line, stroke, "stroke-width": selected ? 3 : 1, "stroke-dasharray": lost ? "4 3" : undefined, "marker-end": lost ? undefined : `url(#head-${stroke.slice(1)})` }),
    lost && svg("path", { d: `M${x2 - 4} ${y2 - 4}l8 8m0 -8l-8 8`, stroke, "stroke-width": 2 }),
    labelled && svg("path", { d: line, stroke: "#fff", "stroke-opacity": 0, "stroke-width": 9 }))); // easier to click
  if (labelled && x2 - x1 > 45) layers.messages.append(text(x2 + 5, y2 + Math.sign(y1 - y2) * frame.unit * 0.62, e.what ?? "", 12, { fill: stroke }));
}

/**
 * Draws a request to a resource, which may have been a long time on its way.
 * @type {(frame: Frame, e: Happening, layers: Layers) => void}
 */
function drawRequest(frame, e, layers) {
  const [sender, receiver] = [frame.boxes.get(e.peer), frame.boxes.get(e.node)];
  if (!sender || !receiver) return;
  const stroke = e.what === "ok" ? INK : RED;
  const [x1, x2, y] = [frame.x(e.from ?? 0), frame.x(e.at), receiver.top + frame.unit * 0.16];
  const d = `M${x1} ${sender.wire}L${x2} ${y}`;
  layers.messages.append(svg("path", { d, stroke, "stroke-width": 2.5, "marker-end": `url(#head-${stroke.slice(1)})`, "data-event": e.index }, svg("title", {}, sentence(e))));
}
