// Draws a group's history. Zooming and clicking lead to other URLs, so that each view can be shared.
(() => {
  const box = document.getElementById("chart");
  const { url, figure, zone } = box.dataset;
  const note = Object.assign(document.createElement("p"), { className: "empty", hidden: true });
  box.append(note);

  const paint = (name, opacity = 100) => () => {
    note.style.outlineColor = `color-mix(in srgb, var(--${name}) ${opacity}%, transparent)`;
    return getComputedStyle(note).outlineColor;
  };
  const exact = (n) => n.toLocaleString("en");
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const duration = (seconds) => {
    const [size, unit] = units.find(([size]) => seconds >= size) ?? units.at(-1);
    return `${+(seconds / size).toFixed(1)} ${unit}`;
  };
  const clock = new Intl.DateTimeFormat("sv", { timeZone: zone, dateStyle: "short", timeStyle: "medium" }); // 2027-01-31 09:30:00
  const secondsOf = (time) => Date.parse(time) / 1000;

  const { lines, print, tick = print, steps } = {
    time: { lines: [["lag_seconds", "Behind by about", "lag"]], print: duration, steps: [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, ...[1, 2, 6, 12, 24, 48, 168, 720, 8760].map((h) => h * 3600)] },
    offsets: { lines: [["log_end", "Log end", "lag"], ["committed", "Committed", "brand"]], print: exact, tick: compact },
  }[figure] ?? { lines: [["lag", "Lag", "lag"]], print: exact, tick: compact };
  const filled = lines.length === 1;

  let history;
  const axis = { stroke: paint("dim"), grid: { stroke: paint("line"), width: 1 }, ticks: { show: false } };
  const size = () => ({ width: box.clientWidth, height: 224 });
  const plot = new uPlot({
    ...size(),
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
    cursor: { y: false, drag: { setScale: false, dist: 6 } },
    scales: {
      x: { range: () => (history ? [secondsOf(history.from), secondsOf(history.to)] : [0, 1]) },
      y: filled ? { range: (_, __, top) => [0, Math.max(top * 1.25, 4)] } : {},
    },
    axes: [
      { ...axis, size: 30, space: 80, grid: { show: false }, values: (_, splits, __, ___, step) => splits.map((s) => clock.format(s * 1000).slice(...(step >= 86400 ? [5, 10] : step >= 21600 ? [5, 16] : step >= 60 ? [11, 16] : [11]))) },
      { ...axis, size: 62, ...(steps && { incrs: steps }), values: (_, splits) => splits.map(tick) },
    ],
    series: [
      { label: "Time", value: (_, s) => (s == null ? "–" : clock.format(s * 1000)) },
      ...lines.map(([, label, colour]) => ({
        label, width: 1.75, stroke: paint(colour), fill: filled ? paint(colour, 18) : undefined, points: { show: false },
        value: (_, n) => (n == null ? "–" : print(n)),
      })),
    ],
    hooks: { draw: [drawMarks, drawRebalances], setSelect: [zoom] },
  }, [[], ...lines.map(() => [])], box);

  function drawMarks(u) {
    for (const old of u.over.querySelectorAll(".mark")) old.remove();
    const width = u.over.clientWidth;
    (history?.marks ?? []).forEach(({ entry, time, action, subject }, i) => {
      const x = u.valToPos(secondsOf(time), "x");
      const mark = Object.assign(document.createElement("div"), { className: `mark ${action.startsWith("plan.") ? "move" : "bad"}` });
      const label = Object.assign(document.createElement("a"), { textContent: i < 3 ? subject : "⚑", title: subject, tabIndex: -1 });
      if (entry) label.href = `./audit/${entry}`;
      mark.style.left = `${x}px`;
      Object.assign(label.style, { top: `${Math.min(i, 3) * 16}px`, maxWidth: `${Math.max(x, width - x)}px`, [x > width / 2 ? "right" : "left"]: "1px" });
      mark.append(label);
      u.over.append(mark);
    });
  }

  // A row of signs along the time axis: members joined, members left, or both or neither.
  function drawRebalances(u) {
    for (const old of u.over.querySelectorAll(".rebalance")) old.remove();
    for (const { time, joined, left, detail } of history?.rebalances ?? []) {
      const [sign, tone] = joined && !left ? ["▲", "ok"] : left && !joined ? ["▼", "bad"] : ["◆", "warn"];
      const title = `${clock.format(Date.parse(time))}: ${detail}`;
      const mark = Object.assign(document.createElement("span"), { className: `rebalance ${tone}`, textContent: sign, title, role: "img", ariaLabel: title });
      mark.style.left = `${u.valToPos(secondsOf(time), "x")}px`;
      u.over.append(mark);
    }
    document.getElementById("timeline-key")?.toggleAttribute("hidden", !history?.rebalances.length);
  }

  function zoom(u) {
    if (u.select.width === 0) return;
    const query = new URLSearchParams(location.search);
    query.set("from", Math.floor(u.posToVal(u.select.left, "x") * 1000));
    query.set("to", Math.ceil(u.posToVal(u.select.left + u.select.width, "x") * 1000));
    location.search = query;
  }

  plot.over.addEventListener("click", ({ target }) => {
    const form = document.getElementById("moment");
    const point = history?.points[plot.cursor.idx];
    if (!form || !point || plot.select.width > 0 || target.closest("a")) return;
    form.elements.time.value = point.time;
    form.requestSubmit();
  });

  async function load() {
    const answer = await fetch(url).then((response) => response.json()).catch(() => ({ message: "The chart cannot be loaded." }));
    note.textContent = answer.message ?? "No history in this range.";
    note.hidden = Boolean((answer.points ? answer : history)?.points.some((point) => point.committed != null));
    box.removeAttribute("aria-busy");
    if (!answer.points) return;
    history = answer;
    plot.setData([history.points.map((point) => secondsOf(point.time)), ...lines.map(([field]) => history.points.map((point) => point[field]))]);
  }

  load();
  if (!new URL(url, location).searchParams.has("to")) setInterval(() => document.hidden || box.matches(":hover") || load(), 10_000);
  new ResizeObserver(() => plot.setSize(size())).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
})();
