// Builds the page from the run record and the figures. Text is only ever added as text nodes.
const {record, figures} = JSON.parse(document.getElementById('data').textContent);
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
const spell = (value) =>
  (typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value);
const listed = (object, write = spell) =>
  Object.entries(object).map(([name, value]) => `${name} ${write(value)}`).join(', ');

function describeInput(name, input) {
  const parts = [`${name}: ${input.from}, ${input.rows} × ${input.columns}`];
  if (input.dropped_rows) parts.push(`${input.dropped_rows} rows dropped`);
  if (input.used) parts.push(`using ${input.used.slice(0, 30).join(', ')}${input.used.length > 30 ? ', …' : ''}`);
  return parts.join('; ');
}

async function addFigure(parent, figure) {
  const box = add(parent, 'figure');
  add(add(box, 'figcaption', figure.title), 'span', figure.caption ?? '', 'quiet');
  if (figure.kind === 'table') return addTable(box, figure.header, figure.rows);
  const holder = add(box, 'div', '', 'figures');
  for (const specification of PLOTS[figure.kind](figure)) {
    const runtime = require('vega-parser').parse(specification);
    await new (require('vega-view').View)(runtime, {renderer: 'svg', container: add(holder, 'div')}).runAsync();
  }
}

async function addStep(step, itsFigures) {
  add(main, 'h2', step.name === step.algorithm ? step.name : `${step.name}: ${step.algorithm}`);
  add(main, 'p', listed(step.figures));
  add(main, 'p', listed(step.parameters), 'quiet');
  for (const [name, input] of Object.entries(step.inputs)) add(main, 'p', describeInput(name, input), 'quiet');
  for (const note of step.notes) add(main, 'p', note, 'quiet');
  const holder = add(main, 'div', '', 'figures');
  for (const figure of itsFigures.filter(Boolean)) await addFigure(holder, figure);
}

async function build() {
  for (const name of ['vega-transforms', 'vega-view-transforms', 'vega-encode']) {
    Object.assign(require('vega-dataflow').transforms, require(name));
  }
  document.title = add(main, 'h1', record.pipeline?.split('/').pop() ?? record.steps[0].name).textContent;
  add(main, 'p', `Trivet ${record.version}; ${seconds(record.seconds)} in all; ` +
      `${Math.round(record.peak_bytes / 1e6)} MB at most`, 'quiet');
  const slowPhases = (step) => Object.entries(step.phases).filter(([, time]) => time > step.seconds / 20);
  addTable(main, ['Step', 'Algorithm', 'Backend', 'Device', 'Time', 'Main phases'], record.steps.map((step) => [
    step.name, step.algorithm, step.backend, step.device, seconds(step.seconds),
    listed(Object.fromEntries(slowPhases(step)), seconds),
  ]));
  for (const [i, step] of record.steps.entries()) await addStep(step, figures[i]);
  main.dataset.state = 'drawn';
}

build().catch((error) => add(main, 'p', `The page could not be drawn: ${error.stack}`));
