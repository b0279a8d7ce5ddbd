// Turns the layers that Python described into deck.gl's.

const FADED = 0.16;
const HEAD_PX = 64;
const INK = [28, 37, 48];

/** Return how strongly a shape shows, from 0 to 1, given the group that is chosen. */
function emphasis(layer, shape) {
  const chosen = links.chosen.get(layer.link);
  if (chosen && layer.groups(shape) === chosen) return 1;
  return layer.chosenOnly ? 0 : chosen ? FADED : 1;
}

/** Make a deck.gl layer. `growth` widens lines as the reader zooms in. */
function deckLayer(layer, growth) {
  const chosen = links.chosen.get(layer.link);
  const colour = ({ shape }) => [
    ...channels(layer.colour(shape)),
    255 * layer.opacity(shape) * emphasis(layer, shape),
  ];
  const size = ({ shape }) => layer.size(shape);
  const point = ({ paths }) => paths[0][0];
  const shared = {
    id: layer.id,
    data: layer.chosenOnly ? chosenItems(layer, chosen) : layer.items,
    source: layer,
    pickable: layer.facts.length > 0 || (layer.mark === "area" && layer.link !== ""),
    updateTriggers: { getColor: chosen, getFillColor: chosen },
  };
  switch (layer.mark) {
    case "line":
      return new deck.PathLayer(shared, {
        getPath: ({ paths }) => paths[0],
        getColor: colour,
        getWidth: size,
        widthUnits: "pixels",
        widthScale: growth,
        jointRounded: true,
        antialiasing: true,
        ...(layer.keepRight && keepRight()),
      });
    case "area":
      return new deck.SolidPolygonLayer(shared, {
        getPolygon: ({ paths }) => paths,
        getFillColor: colour,
      });
    case "dot":
      return new deck.ScatterplotLayer(shared, {
        getPosition: point,
        getFillColor: colour,
        getRadius: size,
        radiusScale: 0.5,
        radiusUnits: "pixels",
        stroked: true,
        getLineColor: [255, 255, 255],
        lineWidthUnits: "pixels",
      });
    case "head":
      return new deck.IconLayer(shared, {
        iconAtlas: arrowHead(),
        iconMapping: HEAD_ICONS,
        getIcon: () => "head",
        getPosition: point,
        getColor: colour,
        getSize: size,
        sizeScale: growth,
        getAngle: ({ shape }) => layer.angle_deg(shape),
      });
  }
}

let offsetExtension;

/** Shift a line by a little over half its width, so that a gap shows between two directions. */
function keepRight() {
  offsetExtension ??= new deck.PathStyleExtension({ offset: true });
  return { extensions: [offsetExtension], getOffset: 0.6 };
}

/** Keep the same array while the same group is chosen, or deck.gl would upload it every frame. */
function chosenItems(layer, chosen) {
  if (!layer.kept || layer.kept.chosen !== chosen) {
    layer.kept = { chosen, items: layer.items.filter(({ shape }) => emphasis(layer, shape)) };
  }
  return layer.kept.items;
}

const HEAD_ICONS = { head: { x: 0, y: 0, width: HEAD_PX, height: HEAD_PX, mask: true } };
let headCanvas;

function arrowHead() {
  if (!headCanvas) {
    headCanvas = Object.assign(document.createElement("canvas"), {
      width: HEAD_PX,
      height: HEAD_PX,
    });
    headCanvas.getContext("2d").fill(new Path2D("M62 32L8 58L20 32L8 6Z"));
  }
  return headCanvas;
}

/** Draw what a click on a shape brought up, such as a cell's ellipse, and the shape itself. */
function clickedLayer(parts) {
  return new deck.PolygonLayer({
    id: "clicked",
    data: parts,
    getPolygon: ({ paths }) => paths,
    getFillColor: [255, 255, 255, 70],
    getLineColor: INK,
    getLineWidth: 2,
    lineWidthUnits: "pixels",
  });
}
