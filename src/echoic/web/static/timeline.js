// One run of one stream: its sound, its surprise and the change statistic, on one time axis.
const KEPT_SECONDS = 11, RANGE_DB = 60, USUAL_LENGTH = 0.25, LETTER_PIXELS = 7.5, PAUSE_SECONDS = 1;
const BLUE = "#0072b2", VERMILION = "#d55e00", GREEN = "#009e73", GREY = "#6b7480";
const MARKS = { change: VERMILION, trigger: GREEN, gap: GREY };

// Plotly reads some tags in text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function line(points, key, yaxis, more) {
  const broken = points.flatMap((point, place) => point.onset - points[place - 1]?.onset > PAUSE_SECONDS ? [{}, point] : [point]);
  return { x: broken.map((p) => p.onset), y: broken.map((p) => p[key]), yaxis, mode: "lines", ...more };
}

const bars = (sounds, height, yaxis, color, width) => ({
  x: sounds.flatMap((s) => [s.onset, s.end, null]), y: sounds.flatMap((s) => [height(s), height(s), null]),
  yaxis, mode: "lines", line: { color, width },
});
const caption = (text, x, y, more) => ({ text, x, y, xref: "paper", yref: "paper", showarrow: false, ...more });

export class Timeline {
  events = [];
  columns = [];
  seq = 0;
  column = 0;

  constructor(run) {
    this.run = run;
  }

  get cursor() {
    return { run: this.run, seq: this.seq, column: this.column };
  }

  add({ events, spectrogram, status, kind }) {
    Object.assign(this, { now: status.time ?? 0, kind });
    if (events.length) this.seq = events.at(-1).seq + 1;
    this.events = [...this.events, ...events].filter((event) => (event.offset ?? event.onset) > this.now - KEPT_SECONDS);
    if (!spectrogram) return;
    if (spectrogram.first !== this.column) this.columns = [];
    const levels = Uint8Array.from(atob(spectrogram.levels), (letter) => letter.charCodeAt(0));
    for (let at = 0; at < levels.length; at += spectrogram.rows) this.columns.push(levels.subarray(at, at + spectrogram.rows));
    this.columns = this.columns.slice(-KEPT_SECONDS / spectrogram.column_seconds);
    this.column = spectrogram.first + levels.length / spectrogram.rows;
    this.grid = spectrogram;
  }

  heatmap(span) {
    if (this.columns.length < 2) return [];
    const { column_seconds, centre_seconds, row_hz } = this.grid;
    const z = this.columns.slice(-span / column_seconds);
    const zmax = z.reduce((most, column) => Math.max(most, ...column), RANGE_DB + 20);
    return [{
      type: "heatmap", z, transpose: true, zsmooth: "fast", showscale: false, zmin: zmax - RANGE_DB, zmax,
      colorscale: [[0, "#ffffff"], [0.5, "#5b9bc8"], [1, "#06162e"]],
      x0: (this.column - z.length) * column_seconds + centre_seconds, dx: column_seconds, y0: 0, dy: row_hz / 1000,
    }];
  }

  labels(sounds, secondsAPixel) {
    let free = -Infinity;
    const shown = sounds.filter((sound) => {
      const fits = sound.onset >= free;
      if (fits) free = sound.onset + (sound.label.length * LETTER_PIXELS + 4) * secondsAPixel;
      return fits;
    });
    return {
      x: shown.map((s) => s.onset), y: shown.map(() => 0.2), text: shown.map((s) => plain(s.label)),
      yaxis: "y4", mode: "text", textposition: "top right",
    };
  }

  draw(target, span) {
    const end = Math.max(this.now, span), events = this.events.filter((e) => (e.offset ?? e.onset) > end - span);
    const sounds = events.filter((event) => event.type === "surprise");
    sounds.forEach((sound, place) => {
      const next = sounds.slice(place).find((later) => later.onset > sound.onset)?.onset ?? this.now;
      sound.end = sound.offset ?? sound.onset + 0.85 * Math.min(next - sound.onset, USUAL_LENGTH);
    });
    const accepted = sounds.filter((sound) => sound.bits != null);
    // A change holds the reading that raised it; its sound holds the one after the test began again.
    const changes = events.filter((event) => event.type === "change");
    const readings = accepted.map((sound) => changes.find((change) => change.onset === sound.onset) ?? sound);
    const tested = readings.map((reading) => reading.threshold == null ? { onset: reading.onset, statistic: null } : reading);
    const testing = readings.some((reading) => reading.threshold != null);
    const marks = events.filter((event) => event.type in MARKS);
    const axis = (text, domain, more) => ({ title: { text }, domain, fixedrange: true, zeroline: false, ...more });
    const top = (values, least) => [0, 1.1 * Math.max(least, ...values)];
    const audio = this.kind === "audio";
    const traces = [
      ...(audio ? this.heatmap(span) : []),
      bars(audio ? [] : sounds, (s) => s.pitch ?? plain(s.label), "y", BLUE, 7),
      bars(accepted, () => 0.12, "y4", BLUE, 4),
      bars(sounds.filter((sound) => sound.bits == null), () => 0.12, "y4", GREY, 2),
      this.labels(sounds, span / (target.clientWidth - 60)),
      line(accepted, "bits", "y2", { mode: "lines+markers", marker: { size: 4 }, line: { color: BLUE, width: 1.5 } }),
      line(tested, "statistic", "y3", { line: { color: BLUE, width: 1.5 } }),
      line(tested, "threshold", "y3", { line: { color: VERMILION, width: 1.5, dash: "dash" } }),
    ];
    return Plotly.react(target, traces, {
      margin: { l: 50, r: 8, t: 22, b: 38 }, showlegend: false, font: { family: "system-ui, sans-serif", size: 12 },
      width: target.clientWidth,
      xaxis: axis("Stream time (s)", [0, 1], { range: [end - span, end], anchor: "y3", exponentformat: "none" }),
      yaxis4: axis("", [0.94, 1], { range: [0, 1], visible: false }),
      yaxis: axis(audio ? "Frequency (kHz)" : this.kind === "midi" ? "MIDI note" : "Label", [0.5, 0.94], {
        showgrid: !audio, visible: Boolean(this.kind), type: this.kind === "table" ? "category" : "linear",
      }),
      yaxis2: axis("Surprise (bits)", [0.25, 0.46], { range: top(accepted.map((s) => s.bits), 5) }),
      yaxis3: axis("Statistic (z)", [0, 0.21], { range: top(tested.map((s) => s.statistic), 5) }),
      shapes: marks.map((mark) => ({
        type: "rect", yref: "paper", y0: 0, y1: 1, x0: mark.onset, x1: mark.offset ?? mark.onset,
        fillcolor: "#6b748033", line: { color: MARKS[mark.type], width: 2, dash: mark.type === "trigger" ? "dot" : "solid" },
      })),
      annotations: [
        ...marks.filter((mark, place) => !place || mark.onset - marks[place - 1].onset > 50 * span / target.clientWidth)
          .map((mark) => caption(mark.type, mark.onset, 1, { xref: "x", yanchor: "bottom", font: { color: MARKS[mark.type] } })),
        testing ? caption("dashed: threshold", 0, 0, { yanchor: "bottom", font: { color: VERMILION, size: 11 } })
          : caption("The test needs more sounds", 0.5, 0.1, { font: { color: GREY } }),
        ...(sounds.length ? [] : [caption(`No sound found in the last ${span} s`, 0.5, 0.35, { font: { color: GREY } })]),
      ],
    }, { staticPlot: true });
  }
}
