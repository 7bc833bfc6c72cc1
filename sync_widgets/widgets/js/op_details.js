// What the timeline says about one operation: in its tooltip, and in full once it is selected.
/** @import {Panel} from "./types.js" */
import { element, prose } from "./dom.js";
import { findingName } from "./finding_list.js";
import { chainFrom } from "./order.js";
import { descriptionOf } from "./places.js";
import { durationText } from "./time_scale.js";

const MOST_LINKS = 5;
/** @type {Record<string, string>} */
const BASES = {
  guaranteed: "CUDA promises this order in every run",
  "only observed": "It happened in this run, and nothing promises it",
};

/** @typedef {{select: (op: number) => void, choose: (finding: number) => void}} Actions */

/**
 * @param {Panel} panel
 * @param {number} op
 * @returns {[string, string][]}
 */
function timings(panel, op) {
  if (!panel.timed) return [];
  const [, callStart, callEnd, deviceStart, deviceEnd, overhead] = panel.ops[op];
  /** @type {(start: number, end: number) => string} */
  const span = (start, end) =>
    `${end > start ? `${durationText(end - start)}, from` : "at"} ${durationText(start)}`;
  /** @type {[string, string][]} */
  const rows = [["On the host", span(callStart, callEnd)]];
  if (deviceStart !== null && deviceEnd !== null) {
    rows.push(["On the GPU", span(deviceStart, deviceEnd)]);
  }
  if (overhead) rows.push(["Capture took", `at least ${durationText(overhead)} before this`]);
  for (const [reading, start, end, isEstimate] of panel.timers) {
    if (reading === op) rows.push(["Measured", `${isEstimate ? "about " : ""}${span(start, end)}`]);
  }
  return rows;
}

/**
 * @param {Panel} panel
 * @param {number} op
 */
export function tooltipContent(panel, op) {
  const { heading, code, verdict } = descriptionOf(panel, op);
  return [
    element("div", "", element("b", "", heading), verdict ? ` (${verdict[0]})` : ""),
    ...timings(panel, op).map(([label, value]) => element("div", "", `${label}: ${value}`)),
    ...(code ? [element("div", "sw-code", code)] : []),
  ];
}

/**
 * @param {(Node | string)[]} content
 * @param {() => void} action
 */
function link(content, action) {
  const node = element("button", "sw-link", ...content);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

/**
 * A loop gives the same reason over and over, which would hide what came before the loop.
 * @param {Panel} panel
 * @param {ReturnType<typeof chainFrom>} chain
 */
function withoutRepeats(panel, chain) {
  /** @type {(op: number | null) => string} */
  const nameOf = (op) => (op === null ? "" : descriptionOf(panel, op).name);
  /** @type {((typeof chain)[0] & {times: number})[]} */
  const told = [];
  for (const each of chain) {
    const last = told.at(-1);
    if (last?.sentence === each.sentence && nameOf(last.earlierOp) === nameOf(each.earlierOp)) {
      last.times++;
    } else {
      told.push({ ...each, times: 1 });
    }
  }
  return told;
}

/**
 * @param {Panel} panel
 * @param {number} step
 * @param {Actions} actions
 */
function waitedFor(panel, step, actions) {
  const chain = withoutRepeats(panel, chainFrom(panel.chains, step));
  const items = chain.slice(0, MOST_LINKS).map(({ sentence, op, earlierOp, times }, index) => {
    const opening = index ? sentence.continuation : sentence.opening;
    const item = element("li", "", opening);
    if (earlierOp === op) {
      item.append("its own work on the GPU");
    } else if (earlierOp !== null) {
      item.append(
        link(prose(descriptionOf(panel, earlierOp).name), () => actions.select(earlierOp)),
      );
    }
    const isSure = sentence.basis === "guaranteed";
    const basis = element("span", `sw-basis${isSure ? "" : " sw-observed"}`, sentence.basis);
    basis.title = BASES[sentence.basis] ?? "";
    item.append(
      sentence.ending,
      times > 1 ? ` So it goes on, ${times} times in all. ` : " ",
      basis,
    );
    return item;
  });
  if (chain.length > MOST_LINKS) {
    const rest = "And more before that. Click the last name to follow them.";
    items.push(element("li", "sw-muted", rest));
  }
  const question = element("b", "", "What did this wait for?");
  return element("div", "sw-chain", question, element("ul", "", ...items));
}

/**
 * @param {Panel} panel
 * @param {number} op
 * @param {Actions} actions
 * @param {HTMLElement} offers
 */
export function detailsContent(panel, op, actions, offers) {
  const { heading, meaning, facts, place, code, verdict, steps } = descriptionOf(panel, op);
  const rows = [...timings(panel, op), ...facts].map(([label, value]) =>
    element("div", "", element("span", "sw-muted", label), element("span", "", value)),
  );
  const source = [element("span", "sw-muted", place ?? ""), element("span", "sw-code", code ?? "")];
  const findings = panel.findings.flatMap((finding, index) =>
    finding.steps.some((step) => step >> 1 === op)
      ? [link(findingName(finding, index), () => actions.choose(index))]
      : [],
  );
  const parts = [
    element("div", "", element("b", "sw-details-heading", heading), meaning),
    place && element("div", "sw-source", ...source),
    verdict &&
      element(
        "div",
        "sw-verdict",
        element("b", "", `Verdict: ${verdict[0]}. `),
        ...prose(verdict[1]),
      ),
    offers,
    findings.length > 0 && element("div", "sw-involved", "Part of", ...findings),
    steps && waitedFor(panel, 2 * op + steps[1], actions),
    element("div", "sw-facts", ...rows),
  ];
  return parts.filter((part) => part instanceof Element);
}
