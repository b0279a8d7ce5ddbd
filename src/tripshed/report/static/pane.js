// One WebGL map: its canvas, its buttons and what lies over it. An atlas has one or several.

const SCROLL_PAUSE_MS = 500;
const REACH_PX = 5;
let lastScrollMs = -Infinity;
addEventListener("scroll", () => (lastScrollMs = performance.now()), { passive: true });

class Pane {
  /** `fixed` holds the options of the switches that this pane does not share with the others. */
  constructor(atlas, element, fixed, camera) {
    Object.assign(this, { atlas, element, fixed, camera });
    camera.panes.push(this);
    this.canvas = addElement(element, "canvas", "live");
    this.snapshot = addElement(element, "canvas", "snapshot");
    this.labels = addElement(element, "div", "labels");
    this.scaleBar = addElement(element, "div", "scale-bar");
    this.inset = addElement(element, "div", "inset");
    this.tooltip = Object.assign(addElement(element, "div", "tooltip"), { hidden: true });
    if (atlas.tiles) addElement(element, "div", "credit", `Tiles: ${atlas.tiles.server}`);
    const buttons = addElement(element, "div", "buttons");
    addButton(buttons, "+", "Zoom in", () => camera.zoomBy(1));
    addButton(buttons, "−", "Zoom out", () => camera.zoomBy(-1));
    addButton(buttons, "⌂", "Show everything", () => camera.goHome());
    // A reader who is scrolling down the page must not be caught by the map.
    const letScroll = (event) => {
      if (performance.now() - lastScrollMs < SCROLL_PAUSE_MS) event.stopPropagation();
    };
    element.addEventListener("wheel", letScroll, { capture: true, passive: true });
    element.addEventListener("mouseleave", () => this.point({}));
    // deck.gl takes no press for a click that lasts long, as each does on a slow machine.
    this.canvas.addEventListener("pointerdown", (event) => (this.pressed = event));
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.deck = new deck.Deck({
      canvas: this.canvas,
      viewState: camera.view,
      controller: { dragRotate: false, touchRotate: false },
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

  draw() {
    const { pictures, tiles, clicked } = this.atlas;
    const { view, growth } = this.camera;
    const shapes = this.layers.filter(({ mark }) => !(mark in RISES_PX));
    const layers = [
      ...(tiles ? [tileLayer(tiles.url)] : pictures.map(pictureLayer)),
      ...shapes.map((layer) => deckLayer(layer, growth)),
      clicked && clickedLayer(clicked),
    ];
    this.element.classList.remove("drawn");
    this.deck.setProps({ viewState: view, layers: layers.filter(Boolean) });
    const viewport = new deck.WebMercatorViewport({ ...view, ...this.size });
    placeLabels(this.labels, this.layers, viewport);
    placeScaleBar(this.scaleBar, viewport);
  }

  get size() {
    return { width: this.element.clientWidth, height: this.element.clientHeight };
  }

  click({ offsetX: x, offsetY: y }) {
    if (Math.hypot(x - this.pressed.offsetX, y - this.pressed.offsetY) > REACH_PX) return;
    const picked = this.deck.pickObject({ x, y, radius: REACH_PX }) ?? {};
    this.point(picked);
    this.atlas.click(picked);
  }

  point(picked) {
    showTooltip(this.tooltip, picked);
    const layer = picked.object && picked.layer.props.source;
    for (const link of this.atlas.links) {
      markLinked("pointed", link, layer?.link === link ? layer.groups(picked.object.shape) : 0);
    }
  }

  /** Copy the picture, because the page is laid out anew for paper and WebGL does not follow. */
  freeze() {
    const { width, height } = this.canvas;
    Object.assign(this.snapshot, { width, height }).getContext("2d").drawImage(this.canvas, 0, 0);
    this.element.style.setProperty("--frozen-aspect", width / height);
  }
}
