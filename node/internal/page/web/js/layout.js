// Places a graph's nodes so that distance on the page follows distance in links.

/** @typedef {{x: number, y: number}} Point */

const rounds = 100;

/** @param {string[]} ids @param {[string, string][]} links */
function distances(ids, links) {
  const d = ids.map((a) => ids.map((b) => (a === b ? 0 : Infinity)));
  for (const link of links) {
    const [i, j] = link.map((id) => ids.indexOf(id));
    if (i >= 0 && j >= 0) d[i][j] = d[j][i] = 1;
  }
  for (const k of ids.keys()) for (const i of ids.keys()) for (const j of ids.keys()) d[i][j] = Math.min(d[i][j], d[i][k] + d[k][j]);
  return d.map((row) => row.map((length) => (length === Infinity ? 2 : length)));
}

/**
 * Takes the best of several starts. They are fixed, so one graph always gets one picture.
 * @param {string[]} ids @param {[string, string][]} links
 * @returns {Point[]} with the longest axis along x, and the first node on the left
 */
export function arrange(ids, links) {
  const d = distances(ids, links);
  const stress = (/** @type {Point[]} */ points) =>
    points.flatMap((p, i) => points.slice(0, i).map((q, j) => (Math.hypot(p.x - q.x, p.y - q.y) / d[i][j] - 1) ** 2)).reduce((a, b) => a + b, 0);
  const tries = Array.from({ length: ids.length > 20 ? 2 : 10 }, (_, start) => {
    const points = ids.map((_, i) => ({ x: Math.cos(i * (start + 1)), y: Math.sin(i * (start + 1)) }));
    relax(points, d);
    return { points, stress: stress(points) };
  });
  return level(tries.reduce((best, next) => (next.stress < best.stress - 1e-3 ? next : best)).points);
}

/** Stress majorization. @param {Point[]} points @param {number[][]} d */
function relax(points, d) {
  for (let round = 0; round < rounds && points.length > 1; round++) {
    points.forEach((p, i) => {
      let [x, y, total] = [0, 0, 0];
      points.forEach((q, j) => {
        if (i === j) return;
        const [weight, stretch] = [d[i][j] ** -2, d[i][j] / (Math.hypot(p.x - q.x, p.y - q.y) || 1)];
        x += weight * (q.x + stretch * (p.x - q.x));
        y += weight * (q.y + stretch * (p.y - q.y));
        total += weight;
      });
      Object.assign(p, { x: x / total, y: y / total });
    });
  }
}

/** @param {Point[]} points */
function level(points) {
  const mean = (/** @type {(p: Point) => number} */ of) => points.reduce((sum, p) => sum + of(p), 0) / points.length;
  const [cx, cy] = [mean((p) => p.x), mean((p) => p.y)];
  const angle = Math.atan2(2 * mean((p) => (p.x - cx) * (p.y - cy)), mean((p) => (p.x - cx) ** 2 - (p.y - cy) ** 2)) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const turned = points.map((p) => ({ x: (p.x - cx) * cos + (p.y - cy) * sin, y: (p.y - cy) * cos - (p.x - cx) * sin }));
  return turned.map(({ x, y }) => ({ x: turned[0].x > 0 ? -x : x, y: turned[0].y > 0 ? -y : y }));
}

/**
 * Scales points to the middle of a box, upright if the box is.
 * @param {Point[]} points @param {number} width @param {number} height
 */
export function fit(points, width, height) {
  const longestLink = 190;
  const axis = (/** @type {number[]} */ values, /** @type {number} */ room) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min(longestLink, Math.max(room, 0) / (most - least || 1));
    return values.map((value) => room / 2 + (value - (least + most) / 2) * scale);
  };
  const upright = height > width;
  const xs = axis(points.map((p) => (upright ? p.y : p.x)), width);
  const ys = axis(points.map((p) => (upright ? p.x : p.y)), height);
  return xs.map((x, i) => ({ x, y: ys[i] }));
}
