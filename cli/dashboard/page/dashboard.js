// Asks for the cluster's state every five seconds, and shows it. Text enters the page only as text nodes.

import {chart} from './charts.js';

const key = new URLSearchParams(location.search).get('key');
const mostRows = 300;
const byId = id => document.getElementById(id);
const whole = number => Math.round(number).toLocaleString('en');
const percent = share => `${Number((100 * share).toFixed(2))}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

const styled = (className, text = className) => element('span', {className}, text);
const legend = names => element('div', {className: 'legend'}, ...names.map(name => styled(name)));

/** Each part is a class and its share of the whole. */
function bar(...parts) {
  return element('div', {className: 'bar'}, ...parts.map(([className, share, title = '']) => {
    const part = element('span', {className, title});
    part.style.width = percent(share);
    return part;
  }));
}

function table(headings, records, toCells, ifEmpty) {
  if (records.length === 0) return [element('p', {className: 'faint'}, ...ifEmpty)];
  const row = (tag, cells) => element('tr', {}, ...cells.map(cell => element(tag, {}, cell ?? '')));
  const rows = records.slice(0, mostRows).map(record => row('td', toCells(record)));
  const rest = records.length > mostRows ? `and ${whole(records.length - mostRows)} more` : '';
  return [element('table', {}, row('th', headings), ...rows), rest];
}

const shown = new Map();
/** Leaves a part alone while its data is the same, which saves work and keeps a selection. */
function update(id, data, make) {
  const text = JSON.stringify(data);
  if (shown.get(id) === text) return;
  shown.set(id, text);
  byId(id).replaceChildren(...make());
}

function loadCells(loads = []) {
  if (loads.length === 0) return ['', ''];
  const sum = field => loads.reduce((total, load) => total + load[field], 0);
  const meter = (share, text) => element('div', {className: 'meter'}, bar(['compute', share || 0]), text);
  const busy = sum('busy') / loads.length;
  const [used, total] = [sum('used_bytes') / 2 ** 30, sum('total_bytes') / 2 ** 30];
  return [meter(busy, `${whole(100 * busy)}%`), meter(used / total, `${used.toFixed(1)} of ${whole(total)} GiB`)];
}

function nodeTable(nodes) {
  const hasGpus = nodes.some(node => node.gpus > 0);
  const headings = ['Node', 'Host', 'State', 'CPU', 'Memory', 'Cores held'];
  return table(
      hasGpus ? [...headings, 'GPU', 'GPU memory', 'GPUs held'] : headings, nodes,
      node =>
          [node.id,
           node.host,
           styled(node.alive ? 'alive' : 'gone'),
           ...loadCells(node.load && [node.load]),
           `${node.cpus - node.free_cpus} of ${node.cpus}`,
           ...hasGpus ? [...loadCells(node.gpu_loads), `${node.gpus - node.free_gpus} of ${node.gpus}`] : [],
  ],
      ['No nodes.']);
}

function jobTable(jobs, shownId) {
  const link = id =>
      element('a', {href: `#${encodeURIComponent(id)}`, ariaCurrent: id === shownId ? 'true' : null}, id);
  const when = seconds =>
      new Date(1000 * seconds).toLocaleString([], {month: 'short', day: 'numeric', hour: 'numeric', minute: 'numeric'});
  return table(
      ['Job', 'State', 'Submitted'], [...jobs].reverse(), job => [link(job.id), styled(job.state), when(job.submitted)],
      ['No jobs yet. Try ', element('code', {}, 'raylite submit mnist'), '.']);
}

function actorTable(actors) {
  return table(
      ['Actor', 'Class', 'State', 'Rank', 'Node', 'Job'], actors,
      actor => [actor.name ?? actor.id, actor.class, styled(actor.state), actor.rank, actor.node, actor.job],
      ['No actors.']);
}

function heading({id, state, note, failure, start, latest}) {
  const parts = [element('h2', {}, id, styled(state))];
  if (start) {
    parts.push(element(
        'p', {className: 'faint'}, `${start.dataset} · ${counted(start.parameters, 'parameter')} · ${start.device}`));
  }
  parts.push(...[note, failure].filter(Boolean).map(text => element('p', {className: 'waiting'}, text)));
  if (!latest) return parts;
  const figures = Object
                      .entries({
                        'Step': `${whole(latest.step)} / ${whole(start.total_steps)}`,
                        'Epoch': latest.epoch,
                        'Loss': latest.loss.toPrecision(4),
                        'Accuracy': percent(latest.accuracy),
                        'Samples a second': whole(latest.samples_per_s),
                        'Workers': latest.workers,
                      })
                      .map(([name, value]) => element('div', {}, element('dt', {}, name), element('dd', {}, value)));
  return [
    ...parts, element('dl', {}, ...figures), bar([state, state === 'succeeded' ? 1 : latest.step / start.total_steps])
  ];
}

function charts({train, scores, resizes, checkpoints}, room) {
  if (train.step.length === 0) return [];
  const width = Math.floor(innerWidth > 800 ? room / 3 - 10 : room);
  const one = (title, field, options) => {
    const lines = Object.entries({train, ...scores})
                      .filter(([, series]) => series[field]?.length > 0)
                      .map(([name, series]) => ({name, steps: series.step, values: series[field]}));
    return element('div', {}, element('h3', {}, title), chart({width, lines, resizes, checkpoints, ...options}));
  };
  return [
    one('Loss', 'loss', {fromZero: true, mayBend: true}),
    one('Accuracy', 'accuracy', {format: percent}),
    one('Samples a second', 'samples_per_s', {fromZero: true}),
    legend(['train', ...Object.keys(scores), 'resize', 'checkpoint']),
  ];
}

function rankTable(timings) {
  if (timings.length === 0) return [];
  const activities = ['input', 'compute', 'communication'];
  const ms = (timing, activity) => 1000 * timing[`${activity}_seconds`] / timing.steps;
  const total = timing => activities.reduce((sum, activity) => sum + ms(timing, activity), 0);
  const longest = Math.max(...timings.map(total));
  const split = timing => bar(...activities.map(
      activity => [activity, ms(timing, activity) / longest, `${activity}: ${ms(timing, activity).toFixed(2)} ms`]));
  const rows = table(['Rank', '', 'ms'], timings, timing => [timing.rank, split(timing), total(timing).toFixed(2)]);
  return [element('h3', {}, 'A step on each rank'), element('div', {className: 'list'}, ...rows), legend(activities)];
}

let follows = true;  // The log's end, until the reader scrolls up.
let lastTop = 0;
byId('log').addEventListener('scroll', ({target: log}) => {
  const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  if (isAtEnd || log.scrollTop < lastTop) follows = isAtEnd;
  lastTop = log.scrollTop;
});

function showJob(job) {
  const [log, room] = [byId('log'), byId('charts').clientWidth];
  update('heading', [job.id, job.state, job.note, job.failure, job.start, job.latest], () => heading(job));
  update('charts', [job.id, job.latest, job.scores, job.checkpoints, job.resizes, room], () => charts(job, room));
  update('ranks', job.timings, () => rankTable(job.timings));
  update('log', job.log, () => [job.log.join('\n')]);
  if (follows) log.scrollTop = log.scrollHeight;
}

function show({address, nodes, jobs, actors, job}) {
  const running = jobs.filter(each => each.state === 'running').length;
  const summary =
      `${address} · ${counted(nodes.filter(node => node.alive).length, 'node')} · ${counted(running, 'job')} running`;
  update('cluster', summary, () => [summary]);
  update('nodes', nodes, () => nodeTable(nodes));
  update('jobs', [jobs, job?.id], () => jobTable(jobs, job?.id));
  update('actors', actors, () => actorTable(actors));
  byId('job').hidden = !job;
  if (job) showJob(job);
}

let timer;
let requests = 0;
async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const request = ++requests;
  let trouble = '';
  try {
    const response = await fetch(`state?job=${location.hash.slice(1)}`, {headers: {Authorization: `Bearer ${key}`}});
    const body = await response.text();
    if (request !== requests) return;
    response.ok ? show(JSON.parse(body)) : trouble = body;
  } catch (error) {
    if (request !== requests) return;
    trouble = `the dashboard does not answer (${error.message})`;
  }
  Object.assign(byId('trouble'), {hidden: !trouble, textContent: `This page is out of date: ${trouble}`});
  timer = setTimeout(refresh, 5000);
}

for (const event of ['hashchange', 'resize', 'visibilitychange']) addEventListener(event, refresh);
refresh();
