// Turns the layers that Python described into deck.gl's.

const FADED_OPACITY = 0.16;
const FADED_DARKNESS = 0.3;
const HEAD_PX = 64;
const INK = [28, 37, 48];

/** Part a layer's items into those of the chosen groups and the rest, once for all frames. */
function divide(layer, groups) {
  const isChosen = ({ shape }) => groups.includes(layer.groups(shape));
  layer.chosen = groups.length > 0;
  layer.chosenItems = layer.items.filter(isChosen);
  layer.otherItems = layer.chosen ? layer.items.filter((item) => !isChosen(item)) : layer.items;
}

/** Make the deck.gl layers, with the chosen lines above all others. */
function deckLayers(layers, growth) {
  const others = layers.filter((layer) => !layer.chosenOnly);
  const chosen = layers.filter((layer) => layer.chosen);
  const isArea = (layer) => layer.mark === "area";
  return [
    ...others.flatMap((layer) => [
      deckLayer(layer, growth, false),
      layer.chosen && isArea(layer) && deckLayer(layer, growth, true),
    ]),
    ...chosen.filter((layer) => !isArea(layer)).map((layer) => deckLayer(layer, growth, true)),
  ];
}

/** Fade an area to a tint. Lines go pale grey, because many faint ones would add up to full colour. */
function faded(mark, [red, green, blue, alpha]) {
  if (mark === "area") return [red, green, blue, alpha * FADED_OPACITY];
  const grey = 255 - FADED_DARKNESS * (255 - (red + green + blue) / 3);
  return [grey, grey, grey, alpha];
}

/** Draw a layer's chosen items, or its others. `growth` widens lines as the reader zooms in. */
function deckLayer(layer, growth, ofChosen) {
  const colour = ({ shape }) => {
    const own = [...channels(layer.colour(shape)), 255 * layer.opacity(shape)];
    return layer.chosen && !ofChosen ? faded(layer.mark, own) : own;
  };
  const size = ({ shape }) => layer.size(shape);
  const point = ({ paths }) => paths[0][0];
  const shared = {
    id: `${layer.id}-${ofChosen}`,
    data: ofChosen ? layer.chosenItems : layer.otherItems,
    source: layer,
    pickable: layer.facts.length > 0,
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
