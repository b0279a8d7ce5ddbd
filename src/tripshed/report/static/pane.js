// One WebGL map: its canvas, its buttons and what lies over it. An atlas has one or several.

const REACH_PX = matchMedia("(pointer: coarse)").matches ? 18 : 10;
const DRAG_PX = 5;
const HINT_MS = 1200;

class Pane {
  /** `fixed` holds the options of the switches that this pane does not share with the others. */
  constructor(atlas, element, fixed, camera) {
    Object.assign(this, { atlas, element, fixed, camera });
    camera.panes.push(this);
    this.canvas = addElement(element, "canvas", "live");
    this.snapshot = addElement(element, "canvas", "snapshot");
    this.labels = addElement(element, "div", "labels");
    this.scaleBar = addElement(element, "div", "scale-bar");
    this.tooltip = Object.assign(addElement(element, "div", "tooltip"), { hidden: true });
    this.hint = addElement(element, "div", "hint", "To zoom with the wheel, hold Ctrl or ⌘");
    if (atlas.tiles) this.credit = addElement(element, "div", "credit", `Tiles: ${atlas.tiles.server}`);
    const buttons = addElement(element, "div", "buttons");
    addButton(buttons, "+", "Zoom in", () => camera.zoomBy(1));
    addButton(buttons, "−", "Zoom out", () => camera.zoomBy(-1));
    addButton(buttons, "⌂", "Show everything", () => camera.goHome());
    element.addEventListener("wheel", (event) => this.letScroll(event), { capture: true, passive: true });
    element.addEventListener("mouseleave", () => this.point({}));
    // deck.gl takes no press for a click that lasts long, as each does on a slow machine.
    this.canvas.addEventListener("pointerdown", (event) => (this.pressed = event));
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.deck = new deck.Deck({
      canvas: this.canvas,
      viewState: camera.view,
      controller: { dragRotate: false, touchRotate: false },
      // A finger scrolls the page, until the map is zoomed in: see `.map.zoomed`.
      touchAction: "pan-y",
      pickingRadius: REACH_PX,
      // Twice the pixels smooth thin lines, and are what paper needs.
      useDevicePixels: 2,
      deviceProps: { webgl: { antialias: false } },
      parameters: { depthCompare: "always" },
      getCursor: ({ isDragging, isHovering }) =>
        isDragging ? "grabbing" : isHovering ? "pointer" : "grab",
      onViewStateChange: ({ viewState }) => camera.moveTo(viewState),
      onHover: (picked) => this.point(picked),
      onLoad: () => element.querySelector(".placeholder").remove(),
      onAfterRender: () => {
        element.classList.toggle("drawn", this.deck.props.layers.every((each) => each.isLoaded));
      },
    });
  }

  get layers() {
    const state = { ...this.atlas.state, ...this.fixed };
    return this.atlas.layers.filter((layer) => applies(layer.when, state));
  }

  get viewport() {
    const { clientWidth: width, clientHeight: height } = this.element;
    return new deck.WebMercatorViewport({ ...this.camera.view, width, height });
  }

  draw() {
    const { pictures, tiles, clicked } = this.atlas;
    const { view, home, growth } = this.camera;
    const shapes = this.layers.filter(({ mark }) => !(mark in MARGINS_PX));
    const layers = [
      ...pictures.map(pictureLayer),
      tiles && tileLayer(tiles.url, () => this.missTile()),
      ...deckLayers(shapes, growth),
      clicked && clickedLayer(clicked),
    ];
    this.element.classList.remove("drawn");
    this.element.classList.toggle("zoomed", view.zoom > home.zoom + 0.05);
    this.deck.setProps({ viewState: view, layers: layers.filter(Boolean) });
    placeLabels(this.labels, this.layers, this.viewport);
    placeScaleBar(this.scaleBar, this.viewport);
  }

  /** Draw again, as no frame follows a failure by itself and the map would never count as drawn. */
  missTile() {
    this.atlas.missTiles();
    requestAnimationFrame(() => this.draw());
  }

  /** Leave the bare wheel to the page. A pinch on a touchpad arrives as the wheel with Ctrl. */
  letScroll(event) {
    if (event.ctrlKey || event.metaKey) return;
    event.stopPropagation();
    this.hint.animate({ opacity: [1, 1, 0] }, HINT_MS);
  }

  click({ offsetX: x, offsetY: y }) {
    if (Math.hypot(x - this.pressed.offsetX, y - this.pressed.offsetY) > DRAG_PX) return;
    const picked = this.deck.pickObject({ x, y, radius: REACH_PX });
    this.point(picked ?? {});
    if (picked) return this.atlas.click(picked.layer.props.source, picked.object);
    // A tinted area is not picked, or it would be nearer to the pointer than any road on it.
    const point = this.viewport.unproject([x, y]);
    const under = (layer) => layer.items.find((item) => holds(item, point));
    const layer = this.layers.find((each) => each.mark === "area" && each.link && under(each));
    this.atlas.click(layer, layer && under(layer));
  }

  point(picked) {
    showTooltip(this.tooltip, picked);
    const layer = picked.object && picked.layer.props.source;
    const pointed = layer ? { link: layer.link, groups: [layer.groups(picked.object.shape)] } : NOTHING;
    markLinked(this.atlas, "pointed", pointed);
  }

  /** Finish and copy the picture, as the page is laid out anew for paper and WebGL does not follow. */
  freeze() {
    this.deck.layerManager?.updateLayers();
    this.deck.redraw("print");
    const { width, height } = this.canvas;
    Object.assign(this.snapshot, { width, height }).getContext("2d").drawImage(this.canvas, 0, 0);
    this.element.style.setProperty("--frozen-aspect", width / height);
    this.element.style.setProperty("--frozen-width", this.element.clientWidth);
  }
}
