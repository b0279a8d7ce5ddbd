// What lies under a map's own layers: the trips and the roads, and online tiles if asked for.

const TILE_PX = 256;
const STREETS_PX = 2600;

/** Load through an image element, the only kind of request that the page's policy can allow. */
async function loadImage(source) {
  const image = Object.assign(new Image(), { crossOrigin: "anonymous", src: source });
  await image.decode();
  return image;
}

let streetPicture;

/** Paint the run's roads once, as a picture costs the other maps far less than lines would. */
function paintStreets() {
  const described = readJson("streets");
  if (!described || streetPicture) return streetPicture;
  const { items, colour, opacity } = unpackLayer(described);
  const bounds = boundsOf(items.flatMap(({ paths }) => paths[0]));
  const [west, south, east, north] = bounds;
  const squeeze = Math.cos((south * Math.PI) / 180);
  const scale = STREETS_PX / Math.max((east - west) * squeeze, north - south);
  const [width, height] = [(east - west) * squeeze * scale + 1, (north - south) * scale + 1];
  const image = Object.assign(document.createElement("canvas"), { width, height });
  const pen = image.getContext("2d", { willReadFrequently: true });
  Object.assign(pen, { strokeStyle: colour(0), globalAlpha: opacity(0), lineWidth: 1.6 });
  for (const { paths } of items) {
    pen.beginPath();
    for (const [lon, lat] of paths[0]) pen.lineTo((lon - west) * squeeze * scale, (north - lat) * scale);
    pen.stroke();
  }
  streetPicture = { id: "streets", image, bounds };
  return streetPicture;
}

function pictureLayer({ id, image, bounds }) {
  return new deck.BitmapLayer({
    id,
    image,
    bounds,
    _imageCoordinateSystem: deck.COORDINATE_SYSTEM.LNGLAT,
  });
}

function tileLayer(url, onMissing) {
  return new deck.TileLayer({
    id: "tiles",
    data: url,
    tileSize: TILE_PX,
    maxZoom: 19,
    getTileData: (tile) => loadImage(tile.url).catch(onMissing),
    renderSubLayers: ({ id, data, tile }) =>
      data && new deck.BitmapLayer({ id, image: data, bounds: tile.boundingBox.flat() }),
  });
}
