// What lies under a map's own layers: the trips' density, or online tiles where they were asked for.

const TILE_PX = 256;

/** Load through an image element, the only kind of request that the page's policy can allow. */
async function loadImage(source) {
  const image = Object.assign(new Image(), { crossOrigin: "anonymous", src: source });
  await image.decode();
  return image;
}

function densityLayer({ image, bounds }) {
  return new deck.BitmapLayer({
    id: "density",
    image,
    bounds,
    _imageCoordinateSystem: deck.COORDINATE_SYSTEM.LNGLAT,
  });
}

function tileLayer(url) {
  return new deck.TileLayer({
    id: "tiles",
    data: url,
    tileSize: TILE_PX,
    maxZoom: 19,
    getTileData: (tile) => loadImage(tile.url).catch(() => null),
    renderSubLayers: ({ id, data, tile }) =>
      data && new deck.BitmapLayer({ id, image: data, bounds: tile.boundingBox.flat() }),
  });
}
