// Line charts over steps, in SVG.

const height = 190;
const margin = {
  left: 46,
  right: 14,
  top: 8,
  bottom: 24
};

function shape(name, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** Round numbers that cover the range. */
function ticksOver(least, most, smallestGap = 0) {
  const rough = Math.max((most - least || Math.abs(most) || 1) / 5, smallestGap);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * [1, 2, 5, 10].find(factor => unit * factor >= rough);
  const first = Math.floor(least / gap);
  return Array.from({length: Math.max(2, Math.ceil(most / gap) - first + 1)}, (_, index) => (first + index) * gap);
}

function powersOver(least, most) {
  const first = Math.floor(Math.log10(least));
  const count = Math.ceil(Math.log10(most)) - first;
  const gap = Math.ceil(count / 5);
  return Array.from({length: Math.ceil(count / gap) + 1}, (_, index) => 10 ** (first + index * gap));
}

function scale(least, most, from, to, bend = value => value) {
  return value => (from + (bend(Math.max(value, least)) - bend(least)) / (bend(most) - bend(least)) * (to - from))
                      .toFixed(1);
}

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 4});
export const short = value => value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(0) : compact.format(value);

/**
 * Each of the `lines` has a `name`, `steps` and `values`. A loss that spans more than two powers of ten is easier to
 * read on a logarithmic scale, which `mayBend` allows.
 */
export function chart({width, lines, resizes, checkpoints, format = short, fromZero = false, mayBend = false}) {
  const steps = lines.flatMap(line => line.steps);
  const values = lines.flatMap(line => line.values);
  // The first steps' values would flatten all later ones.
  const settled = lines.flatMap(line => line.values.slice(fromZero ? 0 : line.values.length / 10));
  const [least, most] = [Math.min(...settled), Math.max(...values)];
  const [firstStep, lastStep] = [Math.min(...steps) - 1, Math.max(...steps)];
  const bends = mayBend && least > 0 && most > 100 * least;
  const levels = bends ? powersOver(least, most) : ticksOver(fromZero ? 0 : least, most);
  const floor = height - margin.bottom;
  const x = scale(firstStep, lastStep, margin.left, width - margin.right);
  const y = scale(levels[0], levels.at(-1), floor, margin.top, bends ? Math.log : undefined);
  const isShown = step => step >= firstStep && step <= lastStep;

  const svg = shape('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img'});
  for (const level of levels) {
    svg.append(
        shape('line', {class: 'grid', x1: margin.left, x2: width - margin.right, y1: y(level), y2: y(level)}),
        shape('text', {x: margin.left - 6, y: y(level), dy: 4, 'text-anchor': 'end'}, format(level)));
  }
  for (const step of ticksOver(firstStep, lastStep, 1).filter(isShown)) {
    svg.append(shape('text', {x: x(step), y: height - 4, 'text-anchor': 'middle'}, short(step)));
  }
  for (const step of checkpoints.step.filter(isShown)) {
    const title = shape('title', {}, `checkpoint at step ${step}`);
    svg.append(shape('path', {class: 'checkpoint', d: `M${x(step)} ${floor} l4 7 h-8 z`}, title));
  }
  for (const line of lines) {
    const points = line.steps.map((step, index) => `${x(step)},${y(line.values[index])}`);
    svg.append(shape('polyline', {class: line.name, points: points.join(' ')}));
    for (const [index, step] of line.steps.length <= 30 ? line.steps.entries() : []) {
      const title = shape('title', {}, `${line.name}, step ${step}: ${format(line.values[index])}`);
      svg.append(shape('circle', {class: line.name, cx: x(step), cy: y(line.values[index]), r: 2.5}, title));
    }
  }
  for (const [index, step] of resizes.step.entries()) {
    const title = shape('title', {}, `step ${step}: workers ${resizes.workers[index]}`);
    if (isShown(step))
      svg.append(shape('line', {class: 'resize', x1: x(step), x2: x(step), y1: margin.top, y2: floor}, title));
  }
  return svg;
}
