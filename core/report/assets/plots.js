// Turns each kind of plot into a list of Vega specifications. Users' text goes in only as data or a signal's value:
// never into an expression, a plain title, a field's name or a scale's domain, where Vega would use it as a key.
const INK = '#4c78a8';
const NO_LABEL = '#c5cad1';
const FIRST_COLOURS = [INK, '#f58518', '#e45756', '#54a24b', '#b279a2', '#72b7b2', '#eeca3b', '#9d755d', '#ff9da6',
  '#1b2a6b', '#a3d65c', '#8e0f3e', '#17c3f0', '#6a3dd1', '#0b5d46', '#e33fd0'];

const spell = (value) =>
  (typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value);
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
    signals: [{name: 'xTitle', value: xTitle}, {name: 'yTitle', value: yTitle}],
    data: [{name: 'rows', values: rows}, ...data],
    axes: [
      {scale: 'x', orient: 'bottom', title: {signal: 'xTitle'}, tickCount: 7, labelOverlap: true, ...xAxis},
      {scale: 'y', orient: 'left', title: {signal: 'yTitle'}, tickCount: 6, grid: true, ...yAxis},
    ],
    ...more,
  };
}

// Further hues are a golden angle apart, so that none comes twice. Grey is for rows with no label.
const colour = (rank) => FIRST_COLOURS[rank] ?? `hsl(${(rank * 137.508) % 360}, 70%, ${35 + 12 * (rank % 3)}%)`;

// Each label's colour. The commonest come first, in their natural order, and have the most distinct ones.
function colours(labels) {
  const counts = new Map();
  for (const label of labels) if (label !== 'NA') counts.set(label, (counts.get(label) ?? 0) + 1);
  const ranked = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
  const first = ranked.splice(0, FIRST_COLOURS.length).sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
  return new Map([...first, ...ranked].map((label, rank) => [label, colour(rank)]));
}

// The plots of a step share their colours, so that a cluster is the same in all of them.
const coloursOf = (plots) => colours(plots.flatMap((plot) =>
  plot.label?.slice(0, plot.sampled) ?? plot.segments?.map((segment) => segment.label ?? 'NA') ?? []));

function legend(inks, plot) {
  const labels = new Set(plot.label);
  const used = [...inks].filter(([text]) => labels.has(text));
  const entries = used.slice(0, FIRST_COLOURS.length).map(([text, ink]) => ({text, ink}));
  if (used.length > entries.length) entries.push({text: 'and others', ink: 'none'});
  if (labels.has('NA')) entries.push({text: plot.unlabelled, ink: NO_LABEL});
  return entries.map((entry, i) => ({...entry, y: 6 + 16 * i}));
}

// Moves the map's edge to the widest stretch of longitudes with no dot, so that the Pacific is not cut in two.
function unwrap(dots) {
  const turned = (degrees) => (degrees + 720) % 360;
  const sorted = dots.map((dot) => turned(dot.x)).sort((a, b) => a - b);
  const stretches = sorted.map((degrees, i) => degrees - (sorted[i - 1] ?? sorted.at(-1) - 360));
  const west = sorted[stretches.indexOf(Math.max(...stretches))];
  for (const dot of dots) dot.x = turned(dot.x) + (turned(dot.x) < west ? 360 : 0) - (west > 180 ? 360 : 0);
}

// A size and scales at which a kilometre east is as long as one north, at the middle latitude.
function mapLayout(dots) {
  unwrap(dots);
  const [east, north] = ['x', 'y'].map((field) => {
    const [least, most] = require('vega-util').extent(dots.map((dot) => dot[field]));
    return {middle: (least + most) / 2, span: 1.06 * (most - least)};
  });
  const shrink = Math.max(Math.cos(north.middle * Math.PI / 180), 0.1);
  const degreesToAPixel = Math.max(east.span * shrink / 560, north.span / 400) || 0.01;
  const [width, height] = [east.span * shrink, north.span].map((span) => Math.max(span / degreesToAPixel, 160));
  const around = (middle, span) => ({domain: [middle - span / 2, middle + span / 2], nice: false});
  return {
    width, height,
    xAxis: {encode: {labels: {update: {text: {signal: "format((datum.value + 900) % 360 - 180, '.7~f')"}}}}},
    scales: [scale('x', 'x', around(east.middle, degreesToAPixel * width / shrink)),
      scale('y', 'y', around(north.middle, degreesToAPixel * height))],
  };
}

function scatter(plot, inks) {
  const all = plot.x.map((x, i) => ({
    x, y: plot.y[i], ink: inks.get(plot.label[i]) ?? NO_LABEL, center: i >= plot.sampled,
    tip: `row ${plot.row[i]}: ${plot.label[i] === 'NA' ? plot.unlabelled : plot.label[i]}`,
  })).filter((dot) => dot.x !== null && dot.y !== null);
  all.sort((a, b) => (b.ink === NO_LABEL) - (a.ink === NO_LABEL));  // grey lies under the clusters
  const dot = {x: at('x'), y: at('y'), fill: {field: 'ink'}, tooltip: {field: 'tip'}};
  const layout = plot.map ? mapLayout(all) : {width: 380, height: 320, scales: [scale('x', 'x'), scale('y', 'y')]};
  const {width} = layout;
  return [chart(all, plot.axes, {
    ...layout,
    data: [{name: 'centers', values: all.filter((row) => row.center).map((center) => ({...center}))},
      {name: 'legend', values: legend(inks, plot)}],
    marks: [
      mark('symbol', {...dot, size: constant(all.length > 1000 ? 10 : 28), opacity: constant(0.7)}),
      mark('symbol', {...dot, size: constant(170), shape: constant('diamond'), stroke: constant('black')}, 'centers'),
      mark('symbol', {x: constant(width + 20), y: {field: 'y'}, fill: {field: 'ink'}, size: constant(90)}, 'legend'),
      mark('text', {x: constant(width + 30), y: {field: 'y'}, text: {field: 'text'}, baseline: constant('middle'),
        limit: constant(160)}, 'legend'),
    ],
  })];
}

function bars(plot, inks) {
  return [chart(plot.bars.map((bar) => ({...bar, ink: inks.get(bar.name) ?? INK})), plot.axes, {
    width: Math.min(380, 60 + 36 * plot.bars.length),
    scales: [band('x', 'name'), scale('y', 'value', {zero: true})],
    yAxis: {tickMinStep: 1},
    marks: [mark('rect', {x: at('x', 'name'), width: {scale: 'x', band: 1}, y: at('y', 'value'),
      y2: {scale: 'y', value: 0}, fill: {field: 'ink'}, tooltip: {field: 'value'}})],
  })];
}

const spansDecades = (values) => Math.min(...values) > 0 && Math.max(...values) > 1000 * Math.min(...values);

function curve(xs, ys, titles, joined) {
  const rows = xs.map((x, i) => ({x, y: ys[i], tip: spell(ys[i])})).filter((row) => row.x !== null && row.y !== null);
  const logarithmic = joined && spansDecades(rows.map((row) => row.y));
  const place = {x: at('x'), y: at('y')};
  const line = mark('line', {...place, stroke: constant(INK)});
  const dots = mark('symbol', {...place, fill: constant(INK), size: constant(rows.length > 60 ? 6 : 40),
    tooltip: {field: 'tip'}});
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

// Never on a log axis, where a zero that is rounded to 1e-17 would push the other values together.
const spectrum = (plot) => [curve(plot.index, plot.values, ['number', 'value'], false)];

function dendrogram({merges, threshold}) {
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
  for (const merge of [...merges].reverse()) {
    if (!byId.has(merge.id)) continue;
    if (leaves.length > 0) leaves.push({x: leaves.length, size: ''});  // room between clusters that stay apart
    place(merge);
  }
  return [chart(rows, ['rows under each branch', 'distance'], {
    width: Math.max(200, Math.min(15 * leaves.length, 1000)),
    data: [{name: 'leaves', values: leaves}, {name: 'cut', values: threshold === undefined ? [] : [{y: threshold}]}],
    scales: [scale('x', 'x', {domain: [-1, leaves.length], nice: false}), scale('y', 'y2', {zero: true})],
    xAxis: {labels: false, ticks: false, titlePadding: 12 + 6 * String(Math.max(...leaves.map((l) => l.size))).length},
    marks: [
      mark('rule', {x: at('x'), y: at('y'), x2: at('x', 'x2'), y2: at('y', 'y2'), stroke: constant(INK)}),
      mark('rule', {x: constant(0), x2: {signal: 'width'}, y: at('y'), stroke: constant('#e45756'),
        strokeDash: constant([5, 4]), tooltip: constant('the clusters are those below this line')}, 'cut'),
      mark('text', {x: at('x'), y: {scale: 'y', value: 0, offset: 5}, text: {field: 'size'}, angle: constant(-90),
        align: constant('right'), baseline: constant('middle'), fontSize: constant(10)}, 'leaves'),
    ],
  })];
}

// Gives each segment its children and its middle `x`, in pixels. It gets the room that it or its children need.
function placeSegments(segments, pixelsToARow) {
  const [GAP, LEAST_ROOM] = [3, 12];
  const roomOf = (children) => children.reduce((sum, child) => sum + child.room, 0);
  segments.forEach((segment, i) => (segment.children = segments.filter((other) => other.parent === i)));
  for (const segment of [...segments].reverse())
    segment.room = Math.max(LEAST_ROOM, pixelsToARow * segment.rows[0] + GAP, roomOf(segment.children));
  segments[0].x = segments[0].room / 2;
  for (const {x, children} of segments) {
    let left = x - roomOf(children) / 2;
    for (const child of children) child.x = (left += child.room) - child.room / 2;
  }
}

// Distance falls from the root down. Each segment narrows as rows leave it.
function condensed({segments}, inks) {
  const [ROOT_WIDTH, height] = [520, 320];
  const pixelsToARow = ROOT_WIDTH / segments[0].rows[0];
  placeSegments(segments, pixelsToARow);
  const [top, bottom] = [segments[0].from, Math.min(...segments.map((segment) => segment.to))];
  const pixel = (distance) => height * Math.log(top / distance) / Math.log(top / bottom);
  const rows = segments.map(({x, from, to, rows: held, label, chosen}) => {
    const side = (sign) => held.map((count, step) => [x + sign * Math.max(pixelsToARow * count, 1) / 2,
      pixel(from) + (pixel(to) - pixel(from)) * step / (held.length - 1)].map((n) => n.toFixed(1)));
    const ink = label === null ? NO_LABEL : inks.get(label);
    return {
      path: `M${[...side(-1), ...side(1).reverse()].join('L')}Z`, ink, opacity: chosen || label === null ? 1 : 0.45,
      tip: `${label === null ? '' : `${chosen ? '' : 'part of '}cluster ${label}: `}${held[0]} rows at ${spell(from)}`,
    };
  });
  const forks = segments.filter(({children}) => children.length > 1)
    .map(({to, children}) => ({x: children[0].x, x2: children.at(-1).x, y: pixel(to)}));
  const endOf = (segment) => Math.max(pixel(segment.to), ...segment.children.map(endOf));
  const names = segments.filter(({chosen}) => chosen).map((s) => ({x: s.x, y: endOf(s) + 4, text: s.label}));
  const specification = chart(rows, ['', 'distance'], {
    width: segments[0].room, height,
    data: [{name: 'forks', values: forks}, {name: 'names', values: names}],
    scales: [scale('y', 'y', {type: 'log', domain: [bottom, top], nice: false})],
    yAxis: {format: '.6~g', offset: 6, labelOverlap: true},
    marks: [
      mark('rule', {x: {field: 'x'}, x2: {field: 'x2'}, y: {field: 'y'}, stroke: constant('#7b8794')}, 'forks'),
      mark('path', {path: {field: 'path'}, fill: {field: 'ink'}, fillOpacity: {field: 'opacity'},
        stroke: constant('#616e7c'), strokeWidth: constant(0.3), tooltip: {field: 'tip'}}),
      mark('text', {x: {field: 'x'}, y: {field: 'y'}, text: {field: 'text'}, angle: constant(-90),
        align: constant('right'), baseline: constant('middle'), fontSize: constant(10)}, 'names'),
    ],
  });
  return [{...specification, axes: specification.axes.slice(1)}];
}

function confusion({truth, predicted, counts}) {
  const most = Math.max(...counts);
  const side = Math.max(truth.length, predicted.length) > 12 ? 30 : 46;
  const middle = (i) => side * (i + 0.5);
  const [width, height] = [side * predicted.length, side * truth.length];
  const rows = counts.map((count, i) => ({
    x: middle(i % predicted.length), y: middle(Math.floor(i / predicted.length)), count,
    ink: count > most / 2 ? 'white' : 'black',
  }));
  const names = (name, texts) => ({name, values: texts.map((text, i) => ({text, at: middle(i)}))});
  const name = {text: {field: 'text'}, align: constant('right'), baseline: constant('middle'), limit: constant(180)};
  return [chart(rows, [], {
    width, height, axes: [], data: [names('truth', truth), names('predicted', predicted)],
    title: {text: 'truth by row, predicted by column', orient: 'bottom', fontSize: 12, fontWeight: 400},
    scales: [{name: 'colour', type: 'linear', domain: [0, most], range: ['#f4f7fa', '#1d4f86']}],
    marks: [
      mark('rect', {xc: {field: 'x'}, yc: {field: 'y'}, width: constant(side - 3), height: constant(side - 3),
        fill: at('colour', 'count')}),
      mark('text', {x: {field: 'x'}, y: {field: 'y'}, text: {field: 'count'}, fill: {field: 'ink'},
        align: constant('center'), baseline: constant('middle')}),
      mark('text', {...name, x: constant(-5), y: {field: 'at'}}, 'truth'),
      mark('text', {...name, x: {field: 'at'}, y: constant(height + 8), angle: constant(-40)}, 'predicted'),
    ],
  })];
}

const PLOTS = {scatter, bars, curves, spectrum, dendrogram, condensed, confusion};
