// Draws each figure that has a data-plot, and follows it through live refreshes.
(() => {
  "use strict";

  const language = document.documentElement.lang === "en" ? "en-GB" : document.documentElement.lang;
  const whole = new Intl.NumberFormat(language);
  const compact = new Intl.NumberFormat(document.documentElement.lang, { notation: "compact", maximumSignificantDigits: 3 });
  const clock = new Intl.DateTimeFormat(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const date = new Intl.DateTimeFormat(language, { month: "short", day: "numeric" });
  const units = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"], [1e3, "s"], [1, "ms"]];
  const timeSteps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 10e3, 20e3, 30e3, 60e3, 120e3, 300e3, 600e3, 1200e3, 1800e3,
    ...[1, 2, 6, 12, 24, 48, 120, 240, 1200, 2400].map((hours) => hours * 3600e3)];
  const countSteps = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
  const font = "11px Inter, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif";
  const drawn = new Map();

  function lengthOfTime(millis) {
    const [size, name] = units.find(([size]) => millis >= size) ?? [1, ""];
    return `${Number((millis / size).toFixed(1))} ${name}`.trim();
  }

  function draw(figure, plot) {
    const area = figure.querySelector(".plot");
    const keys = [...figure.querySelectorAll(".legend span")].reverse();
    const caption = figure.querySelector(".legend time");
    const resting = caption.textContent;
    const colour = (i) => getComputedStyle(keys[i].firstElementChild).backgroundColor;
    const faded = (i) => colour(i).replace(")", ", 0.1)");
    const axis = { font, stroke: () => getComputedStyle(area).color, ticks: { show: false } };
    const overDays = plot.span * plot.times.length > 2 * 86400;

    function readOut({ cursor: { idx }, data }) {
      keys.forEach((key, i) => {
        const value = data[i + 1][idx];
        key.lastElementChild.textContent = value == null ? "" : plot.millis ? lengthOfTime(value) : whole.format(value);
      });
      const from = data[0][idx] * 1000;
      caption.textContent = idx == null ? resting :
        overDays ? `${date.format(from)} ${clock.format(from)}` : `${clock.format(from)}–${clock.format(from + plot.span * 1000)}`;
    }

    const chart = new uPlot({
      width: area.clientWidth, height: area.clientHeight, padding: [10, 15, 0, 0], legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "page" } },
      hooks: { setCursor: [readOut] },
      scales: {
        x: { range: (_, first, last) => [first - plot.span / 2, last + plot.span / 2] },
        y: { range: (_, least, most) => [0, Math.max(4, most * 1.1)] },
      },
      axes: [
        { ...axis, size: 26, gap: 6, space: overDays ? 38 : 56, grid: { show: false }, ...overDays && { incrs: [1, 2, 7, 14, 30, 90].map((days) => days * 86400), space: 48 },
          values: (_, times) => times.map((time) => (overDays ? date : clock).format(time * 1000)) },
        { ...axis, size: plot.millis ? 48 : 38, gap: 6, space: 26, incrs: plot.millis ? timeSteps : countSteps,
          grid: { width: 1, stroke: () => getComputedStyle(area).borderColor },
          values: (_, values) => values.map((value) => plot.millis ? lengthOfTime(value) : compact.format(value)) },
      ],
      series: [{}, ...plot.series.toReversed().map((series, i) => series.bars ?
        { width: 0, fill: () => colour(i), paths: uPlot.paths.bars({ size: [0.72, 12] }), points: { show: false } } :
        { width: 1.4, stroke: () => colour(i), fill: plot.series.length === 1 ? () => faded(i) : undefined,
          points: { show: false, size: 4, fill: () => colour(i), filter: lonePoints } })],
    }, columns(plot), area);
    new ResizeObserver(() => chart.setSize({ width: area.clientWidth, height: area.clientHeight })).observe(area);
    return chart;
  }

  // A value with no neighbour has no line, and so needs a dot.
  function lonePoints({ data }, series) {
    const values = data[series];
    return [...values.keys()].filter((i) => values[i] != null && values[i - 1] == null && values[i + 1] == null);
  }

  // uPlot draws its last series in front.
  const columns = (plot) => [plot.times, ...plot.series.toReversed().map((series) => series.values)];

  function refresh() {
    for (const figure of document.querySelectorAll("[data-plot]")) {
      const plot = JSON.parse(figure.dataset.plot);
      if (drawn.has(figure)) drawn.get(figure).setData(columns(plot));
      else drawn.set(figure, draw(figure, plot));
    }
    for (const [figure, chart] of drawn) {
      if (!figure.isConnected && drawn.delete(figure)) chart.destroy();
    }
  }

  const repaint = () => drawn.forEach((chart) => chart.redraw(true, true));
  refresh();
  document.addEventListener("htmx:after:settle", refresh);
  document.fonts.ready.then(repaint);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
})();
