// Unpacks what map_data.py wrote into the page.

const STEPS_PER_DEGREE = 100000;
const unpacked = new Map();

function readJson(id) {
  return JSON.parse(document.getElementById(id).textContent);
}

/** Read a stored array once, however many layers use it. */
function readPiece(id, unpack = (piece) => piece) {
  if (!unpacked.has(id)) unpacked.set(id, unpack(readJson(id)));
  return unpacked.get(id);
}

/** Return the parts of all shapes, each with its `shape` number and `paths` of [lon, lat]. */
function unpackShapes({ steps, lengths, pathsInPart, partsInShape }) {
  const parts = [];
  let [lon, lat, step, path] = [0, 0, 0, 0];
  const nextPoint = () => {
    lon += steps[step++];
    lat += steps[step++];
    return [lon / STEPS_PER_DEGREE, lat / STEPS_PER_DEGREE];
  };
  const nextPath = () => Array.from({ length: lengths[path++] }, nextPoint);
  partsInShape.forEach((count, shape) => {
    for (let i = 0; i < count; i++) {
      parts.push({ shape, paths: Array.from({ length: pathsInPart[parts.length] }, nextPath) });
    }
  });
  return parts;
}

/** Turn one value for all shapes, or one for each, into a function of the shape's number. */
function unpackStyle(style) {
  if ("all" in style) return () => style.all;
  const { values, codes } = readPiece(style.each);
  return (shape) => values[codes[shape]];
}

function unpackLayer(layer, index) {
  const parts = readPiece(layer.shapes, unpackShapes);
  const styles = Object.entries(layer.styles).map(([name, style]) => [name, unpackStyle(style)]);
  const items = layer.mark === "line" ? parts.flatMap(pathsApart) : parts;
  return {
    ...layer,
    ...Object.fromEntries(styles),
    id: `layer-${index}`,
    items,
    otherItems: items,
    chosenItems: [],
    facts: layer.facts.map(([label, style]) => [label, unpackStyle(style)]),
  };
}

function pathsApart(part) {
  return part.paths.length === 1 ? part : part.paths.map((path) => ({ ...part, paths: [path] }));
}

/** Say whether something shows under these options of the switches. */
function applies(when, state) {
  return Object.entries(when).every(
    ([name, options]) => !(name in state) || options.includes(state[name]),
  );
}

/** Return the west, south, east and north of some points. */
function boundsOf(points) {
  const most = (pick, axis) => points.reduce((best, at) => pick(best, at[axis]), points[0][axis]);
  return [most(Math.min, 0), most(Math.min, 1), most(Math.max, 0), most(Math.max, 1)];
}

/** Say whether a polygon holds a point, by counting the edges that a ray to the east crosses. */
function holds(polygon, [lon, lat]) {
  const [west, south, east, north] = (polygon.bounds ??= boundsOf(polygon.paths[0]));
  if (lon < west || lon > east || lat < south || lat > north) return false;
  let inside = false;
  for (const ring of polygon.paths) {
    for (let i = 1; i < ring.length; i++) {
      const [[x0, y0], [x1, y1]] = [ring[i - 1], ring[i]];
      if (y0 > lat !== y1 > lat && lon < x0 + ((lat - y0) * (x1 - x0)) / (y1 - y0)) inside = !inside;
    }
  }
  return inside;
}

function channels(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}
