// The chart: one stacked bar for each step of time.

const series = ['allowed', 'denied', 'shadow'];
const margin = {left: 42, top: 8, bottom: 22};
let charted = null; // {bars, step, at}
let cursor = null; // the bar being read

function shape(name, attributes, text = '') {
  const node = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return node;
}

function showChart(rule) {
  charted = {bars: rule.bars, step: rule.step, at: Date.now()};
  drawChart();
}

// gridStep is the least round number of which four reach peak.
function gridStep(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak / 4, 1)));
  return [1, 2, 5, 10].map(n => n * magnitude).find(step => 4 * step >= peak);
}

function drawChart() {
  const {width, height} = $('chart').getBoundingClientRect();
  if (!charted || width === 0) return;
  const {bars, step} = charted;
  const peak = Math.max(2, ...bars.map(sum)), grid = gridStep(peak), top = Math.ceil(peak / grid) * grid;
  const floor = height - margin.bottom, scale = (floor - margin.top) / top;
  const pitch = (width - margin.left) / bars.length, x = i => margin.left + i * pitch;
  const shapes = [];

  for (let n = 0; n <= top; n += grid) {
    const y = floor - n * scale;
    shapes.push(shape('line', {x1: margin.left, x2: width, y1: y, y2: y}),
      shape('text', {x: margin.left - 8, y: y + 4, 'text-anchor': 'end'}, compact(n)));
  }
  const ticks = width < 520 ? 2 : 5;
  for (let t = 0; t <= ticks; t++) {
    const i = bars.length * t / ticks, anchor = t === 0 ? 'start' : t === ticks ? 'end' : 'middle';
    shapes.push(shape('text', {x: x(i), y: height - 4, 'text-anchor': anchor},
      t === ticks ? 'now' : `${duration((bars.length - i) * step)} ago`));
  }

  const outlines = series.map(() => ''), thickness = pitch > 4 ? pitch - 1.5 : pitch;
  bars.forEach((bar, i) => {
    let y = floor;
    bar.forEach((n, s) => {
      if (n === 0) return;
      const tall = Math.max(n * scale, 1.5); // one denial among thousands still shows
      outlines[s] += `M${x(i)} ${y}h${thickness}v${-tall}h${-thickness}z`;
      y -= tall;
    });
  });
  shapes.push(...series.map((name, s) => shape('path', {class: name, d: outlines[s]})));
  if (cursor !== null) shapes.push(shape('rect', {x: x(cursor), y: margin.top, width: thickness, height: floor - margin.top}));
  $('chart').replaceChildren(...shapes);
  write($('readout'), readout());
}

function readout() {
  const {bars, step, at} = charted;
  if (cursor === null) return `Each bar is ${step} seconds.`;
  const time = new Date(at - (bars.length - 1 - cursor) * step * 1000).toLocaleTimeString();
  const [allowed, denied, shadow] = bars[cursor].map(whole);
  return `Around ${time}: ${allowed} allowed, ${denied} denied, ${shadow} shadow-denied.`;
}

function point(bar, spoken = false) {
  cursor = bar === null ? null : Math.max(0, Math.min(bar, charted.bars.length - 1));
  $('readout').setAttribute('aria-live', spoken ? 'polite' : 'off');
  drawChart();
}

$('chart').addEventListener('pointermove', event => {
  const {left, width} = $('chart').getBoundingClientRect();
  point(Math.floor((event.clientX - left - margin.left) / (width - margin.left) * charted.bars.length));
});
$('chart').addEventListener('keydown', event => {
  const end = charted.bars.length, from = cursor ?? end;
  const to = {ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: end}[event.key];
  if (to === undefined) return;
  event.preventDefault();
  point(to, true);
});
$('chart').addEventListener('pointerleave', () => point(null));
$('chart').addEventListener('blur', () => point(null));
new ResizeObserver(drawChart).observe($('plot'));
