// Asks echoic for what is new, and shows either all streams or one.
import { Timeline } from "./timeline.js";

const DETAIL_MS = 200, OVERVIEW_MS = 1000, PATIENCE_MS = 5000, REST_FACTOR = 20;
const byId = (id) => document.getElementById(id);
let timeline, shownChanges;

// Strings become text nodes, so that no name or label is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, query) {
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return reply.status === 404 ? null : reply.json();
}

function chips(status, onlyUnusual) {
  const input = { ok: "input ok", lost: "input lost", silent: "input is dead silent", clipping: "input is clipping" };
  return [
    status.state !== "listening" && [`${status.state}${status.error ? ": " + status.error : ""}`, "bad"],
    [input[status.input], status.input === "ok" ? "" : "bad"],
    status.broker_connected ? ["broker connected", ""] : ["no broker", "bad"],
    status.disk_error && [`disk: ${status.disk_error}`, "bad"],
    status.warming_up && ["warming up", "note"],
    status.frozen && ["learning frozen", "note"],
    status.armed ? ["ARMED", "note"] : ["not armed", ""],
  ].filter((chip) => chip && (chip[1] || !onlyUnusual))
    .map(([text, kind]) => element("span", { className: `chip ${kind}` }, (kind === "bad" ? "⚠ " : "") + text));
}

function level({ level_db, noise_floor_db }) {
  if (level_db == null) return [];
  const floor = noise_floor_db == null ? "" : `, noise floor ${noise_floor_db.toFixed(0)}`;
  const text = level_db < -150 ? "no signal" : `${level_db.toFixed(0)} dBFS${floor}`;
  return [element("meter", { min: -100, max: 0, value: level_db, ariaLabel: "Input level" }), text];
}

const moment = (utc) => new Date(utc).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
const lasting = (s) => s < 120 ? `${s.toFixed(0)} s` : s < 7200 ? `${(s / 60).toFixed(0)} min` : `${(s / 3600).toFixed(0)} h`;

function card(status) {
  const quiet = status.seconds_since_sound < 2 ? "Sounding now" : `Quiet for ${lasting(status.seconds_since_sound)}`;
  const change = status.last_change ? `changed ${moment(status.last_change)}` : "no change";
  return element(
    "a", { href: `#${encodeURIComponent(status.stream)}`, className: status.troubled ? "card troubled" : "card" },
    element("h2", {}, status.troubled ? "" : "✓ ", status.stream), ...chips(status, true),
    element("p", {}, ...level(status)), element("p", {}, `${quiet}; ${change}`),
  );
}

function showChanges({ changes, status }) {
  const key = JSON.stringify([status.stream, changes, !changes.length && status.warming_up]);
  if (key === shownChanges) return;  // Rebuilding would stop a clip that is playing.
  shownChanges = key;
  const player = ({ run, seq }) => element("audio", { controls: true, preload: "none", src: `clip?${new URLSearchParams({ name: status.stream, run, seq })}` });
  const items = changes.map((change) => element("li", {}, element("b", {}, moment(change.utc)), change.text, change.clip ? player(change) : ""));
  const none = status.warming_up ? "None yet: the detector is still learning what is usual." : "None since echoic started.";
  byId("changes").replaceChildren(...(items.length ? items : [element("li", {}, none)]));
}

function showOnly(part, status) {
  for (const id of ["overview", "detail"]) byId(id).hidden = id !== part;
  byId("name").textContent = status ? `${status.stream} · ${status.source.split(/[/\\]/).at(-1)}` : "all streams";
  byId("health").replaceChildren(...(status ? chips(status) : []));
}

async function refresh() {
  const name = decodeURIComponent(location.hash.slice(1));
  const news = name && await ask("stream", { name, ...timeline?.cursor });
  if (!news) {
    const streams = await ask("streams");
    if (streams.length === 1) {
      location.replace(`#${encodeURIComponent(streams[0].stream)}`);
      return 0;
    }
    showOnly("overview");
    if (!document.querySelector(".card:active")) byId("overview").replaceChildren(...streams.map(card));
    return OVERVIEW_MS;
  }
  showOnly("detail", news.status);
  if (timeline?.run !== news.status.run) timeline = new Timeline(news.status.run);
  timeline.add(news);
  byId("level").replaceChildren(...level(news.status));
  showChanges(news);
  const began = performance.now();
  if (!byId("hold").checked) await timeline.draw(byId("plot"), Number(byId("span").value));
  // The browser often shares its computer with the pipeline, so a slow one draws less often.
  return Math.min(Math.max(DETAIL_MS, REST_FACTOR * (performance.now() - began)), OVERVIEW_MS);
}

byId("span").value = innerWidth < 700 ? "2" : "5";
for (;;) {
  let pause = OVERVIEW_MS;
  try {
    if (!document.hidden) pause = await refresh();
    byId("offline").hidden = true;
  } catch (error) {
    console.warn(error);
    byId("offline").hidden = false;
  }
  await new Promise((resume) => setTimeout(resume, pause));
}
