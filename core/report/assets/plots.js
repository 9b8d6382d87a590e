// Turns each kind of figure into a list of Vega specifications. Users' text goes in only as data and titles, never
// into an expression or a field's name.
const INK = '#4c78a8';
const COLOURS = 10;
const OTHER = 'other';

const scale = (name, field, more) => ({
  name, type: 'linear', domain: {data: 'rows', field}, range: name === 'x' ? 'width' : 'height',
  nice: true, zero: false, ...more,
});
const band = (name, field) => ({name, type: 'band', domain: {data: 'rows', field},
  range: name === 'x' ? 'width' : 'height', padding: 0.08});
const at = (name, field = name) => ({scale: name, field});
const constant = (value) => ({value});
const mark = (type, enter, data = 'rows') => ({type, from: {data}, encode: {enter}});
const isWhole = (values) => values.every(Number.isInteger);

function chart(rows, [xTitle, yTitle], {xAxis, yAxis, data = [], ...more}) {
  return {
    width: 380, height: 260, padding: 5,
    config: {axis: {gridColor: '#eef1f4', labelFontSize: 11, titleFontSize: 12, titleFontWeight: 400}},
    data: [{name: 'rows', values: rows}, ...data],
    axes: [
      {scale: 'x', orient: 'bottom', title: xTitle, tickCount: 7, labelOverlap: true, ...xAxis},
      {scale: 'y', orient: 'left', title: yTitle, tickCount: 6, grid: true, ...yAxis},
    ],
    ...more,
  };
}

// Only the commonest labels get a colour of their own.
function colouredLabels(labels) {
  const counts = new Map();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, COLOURS)
      .sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
}

function scatter(figure) {
  const coloured = colouredLabels(figure.label);
  const all = figure.x.map((x, i) => ({
    x, y: figure.y[i], group: coloured.includes(figure.label[i]) ? figure.label[i] : OTHER,
    tip: `row ${figure.row[i]}: ${figure.label[i]}`,
  })).filter((dot) => dot.x !== null && dot.y !== null);
  const hasOthers = all.some((dot) => dot.group === OTHER) && !coloured.includes(OTHER);
  const dot = {x: at('x'), y: at('y'), fill: at('colour', 'group'), tooltip: {field: 'tip'}};
  const palette = require('vega-scale').scheme('tableau10').slice(0, coloured.length);
  return [chart(all, figure.axes, {
    height: 320,
    data: [{name: 'centers', values: all.slice(figure.sampled).map((center) => ({...center}))}],
    scales: [scale('x', 'x'), scale('y', 'y'), {name: 'colour', type: 'ordinal',
      domain: hasOthers ? [...coloured, OTHER] : coloured, range: [...palette, '#d5d9de']}],
    legends: [{fill: 'colour'}],
    marks: [
      mark('symbol', {...dot, size: constant(all.length > 1000 ? 10 : 28), opacity: constant(0.7)}),
      mark('symbol', {...dot, size: constant(170), shape: constant('diamond'), stroke: constant('black')}, 'centers'),
    ],
  })];
}

function bars(figure) {
  return [chart(figure.bars, figure.axes, {
    width: Math.min(380, 60 + 36 * figure.bars.length),
    scales: [band('x', 'name'), scale('y', 'value', {zero: true})],
    yAxis: {tickMinStep: 1},
    marks: [mark('rect', {x: at('x', 'name'), width: {scale: 'x', band: 1}, y: at('y', 'value'),
      y2: {scale: 'y', value: 0}, fill: constant(INK), tooltip: {field: 'value'}})],
  })];
}

const spansDecades = (values) => Math.min(...values) > 0 && Math.max(...values) > 1000 * Math.min(...values);

function curve(xs, ys, titles, joined) {
  const rows = xs.map((x, i) => ({x, y: ys[i]})).filter((row) => row.x !== null && row.y !== null);
  const logarithmic = spansDecades(rows.map((row) => row.y));
  const place = {x: at('x'), y: at('y')};
  const line = mark('line', {...place, stroke: constant(INK)});
  const dots = mark('symbol', {...place, fill: constant(INK), size: constant(rows.length > 60 ? 6 : 40),
    tooltip: {field: 'y'}});
  return chart(rows, titles, {
    width: 280, height: 190,
    scales: [scale('x', 'x', {nice: false, padding: 10}), scale('y', 'y', logarithmic ? {type: 'log'} : {})],
    xAxis: isWhole(xs) ? {tickMinStep: 1} : {},
    yAxis: {format: logarithmic ? '.0e' : '.6~g'},
    marks: joined ? [line, dots] : [dots],
  });
}

const curves = ({columns: [first, ...others]}) =>
  others.map((column) => curve(first.values, column.values, [first.name, column.name], true));

const spectrum = (figure) => [curve(figure.index, figure.values, ['number', 'value'], false)];

function dendrogram({merges}) {
  const byId = new Map(merges.map((merge) => [merge.id, merge]));
  const leaves = [];
  const rows = [];
  function place(node) {
    const merge = byId.get(node.id);
    if (!merge) return {x: leaves.push({x: leaves.length, size: node.size}) - 1, y: 0};
    byId.delete(node.id);
    const [a, b] = merge.children.map(place);
    const y = merge.height;
    rows.push({...a, x2: a.x, y2: y}, {...b, x2: b.x, y2: y}, {x: a.x, y, x2: b.x, y2: y});
    return {x: (a.x + b.x) / 2, y};
  }
  for (const merge of [...merges].reverse()) if (byId.has(merge.id)) place(merge);
  return [chart(rows, ['rows under each branch', 'distance'], {
    width: Math.max(200, 15 * leaves.length),
    data: [{name: 'leaves', values: leaves}],
    scales: [scale('x', 'x', {domain: [-1, leaves.length], nice: false}), scale('y', 'y2', {zero: true})],
    xAxis: {labels: false, ticks: false, titlePadding: 12 + 6 * String(Math.max(...leaves.map((l) => l.size))).length},
    marks: [
      mark('rule', {x: at('x'), y: at('y'), x2: at('x', 'x2'), y2: at('y', 'y2'), stroke: constant(INK)}),
      mark('text', {x: at('x'), y: {scale: 'y', value: 0, offset: 5}, text: {field: 'size'}, angle: constant(-90),
        align: constant('right'), baseline: constant('middle'), fontSize: constant(10)}, 'leaves'),
    ],
  })];
}

function confusion({cells}) {
  const most = Math.max(...cells.map((cell) => cell.count));
  const rows = cells.map((cell) => ({...cell, ink: cell.count > most / 2 ? 'white' : 'black'}));
  const count = (field) => new Set(cells.map((cell) => cell[field])).size;
  const side = Math.max(count('truth'), count('predicted')) > 12 ? 30 : 46;
  const middle = (name, field) => ({...at(name, field), band: 0.5});
  return [chart(rows, [undefined, 'truth'], {
    width: side * count('predicted'), height: side * count('truth'),
    scales: [band('x', 'predicted'), band('y', 'truth'),
      {name: 'colour', type: 'linear', domain: [0, most], range: ['#f4f7fa', '#1d4f86']}],
    xAxis: {labelAngle: -40, labelAlign: 'right', labelOverlap: false, tickCount: undefined},
    yAxis: {grid: false, tickCount: undefined},
    marks: [
      mark('rect', {x: at('x', 'predicted'), y: at('y', 'truth'), width: {scale: 'x', band: 1},
        height: {scale: 'y', band: 1}, fill: at('colour', 'count')}),
      mark('text', {x: middle('x', 'predicted'), y: middle('y', 'truth'), text: {field: 'count'},
        fill: {field: 'ink'}, align: constant('center'), baseline: constant('middle')}),
    ],
  })];
}

const PLOTS = {scatter, bars, curves, spectrum, dendrogram, confusion};
