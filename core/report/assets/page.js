// Builds the page from the data of page.cpp. Text is only ever added as text nodes.
const run = JSON.parse(document.getElementById('data').textContent);
const main = document.querySelector('main');

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function addTable(parent, header, rows) {
  const table = add(parent, 'table');
  [header, ...rows].forEach((cells, i) => {
    const row = add(table, 'tr');
    for (const cell of cells) add(row, i === 0 ? 'th' : 'td', cell);
  });
}

const seconds = (s) => (s < 1 ? `${Number((1000 * s).toPrecision(3))} ms` : `${Number(s.toPrecision(3))} s`);
const listed = (pairs, write = spell) =>
  pairs.map(([name, values]) => `${name} ${[values].flat().map(write).join(',')}`).join(', ');

function describeInput(input) {
  const parts = [`${input.name}: ${input.from}, ${input.rows} × ${input.columns}`];
  if (input.dropped) parts.push(`${input.dropped} rows dropped`);
  if (input.used) parts.push(`using ${input.used.join(', ')}${input.used.length < input.columns ? ', …' : ''}`);
  return parts.join('; ');
}

async function addPlot(parent, plot, inks) {
  const box = add(parent, 'figure');
  add(add(box, 'figcaption', plot.title), 'span', plot.caption ?? '', 'quiet');
  if (plot.kind === 'table') return addTable(add(box, 'div', '', 'scrolling'), plot.header, plot.rows);
  const holder = add(box, 'div', '', 'figures');
  for (const specification of PLOTS[plot.kind](plot, inks)) {
    const runtime = require('vega-parser').parse(specification);
    await new (require('vega-view').View)(runtime, {renderer: 'svg', container: add(holder, 'div')}).runAsync();
  }
}

async function addStep(step) {
  add(main, 'h2', step.name === step.algorithm ? step.name : `${step.name}: ${step.algorithm}`);
  add(main, 'p', listed(step.figures));
  add(main, 'p', listed(step.parameters), 'quiet');
  for (const input of step.inputs) add(main, 'p', describeInput(input), 'quiet');
  for (const note of step.notes) add(main, 'p', note, 'quiet');
  const holder = add(main, 'div', '', 'figures');
  const plots = step.plots.filter(Boolean);
  const inks = coloursOf(plots);
  for (const plot of plots) await addPlot(holder, plot, inks);
}

function addTimes() {
  add(main, 'h2', 'Times');
  add(main, 'p', `Trivet ${run.version}; ${seconds(run.seconds)} in all${run.ranks > 1 ? `, on ${run.ranks} ranks` : ''}; ` +
      `${Math.round(run.peak_bytes / 1e6)} MB at most`, 'quiet');
  addTable(main, ['Step', 'Algorithm', 'Backend', 'Device', 'Time', 'Main phases'], run.steps.map((step) => [
    step.name, step.algorithm, step.backend, step.device, seconds(step.seconds),
    listed(step.phases.filter(([, time]) => time > step.seconds / 20), seconds),
  ]));
}

async function build() {
  for (const name of ['vega-transforms', 'vega-view-transforms', 'vega-encode']) {
    Object.assign(require('vega-dataflow').transforms, require(name));
  }
  document.title = add(main, 'h1', run.title).textContent;
  for (const step of run.steps) await addStep(step);
  addTimes();
  main.dataset.state = 'drawn';
}

build().catch((error) => add(main, 'p', `The page could not be drawn: ${error.stack}`));
