// One WebGL map: its canvas, its buttons and what lies over it. An atlas has one or several.

const SCROLL_PAUSE_MS = 500;
let lastScrollMs = -Infinity;
addEventListener("scroll", () => (lastScrollMs = performance.now()), { passive: true });

class Pane {
  /** `fixed` holds the options of the switches that this pane does not share with the others. */
  constructor(atlas, element, fixed) {
    Object.assign(this, { atlas, element, fixed });
    this.canvas = addElement(element, "canvas", "live");
    this.snapshot = addElement(element, "canvas", "snapshot");
    this.labels = addElement(element, "div", "labels");
    this.scaleBar = addElement(element, "div", "scale-bar");
    this.inset = addElement(element, "div", "inset");
    this.tooltip = Object.assign(addElement(element, "div", "tooltip"), { hidden: true });
    if (atlas.tiles) addElement(element, "div", "credit", `Tiles: ${atlas.tiles.server}`);
    const buttons = addElement(element, "div", "buttons");
    addButton(buttons, "+", "Zoom in", () => atlas.zoomBy(1));
    addButton(buttons, "−", "Zoom out", () => atlas.zoomBy(-1));
    addButton(buttons, "⌂", "Show everything", () => atlas.goHome());
    // A reader who is scrolling down the page must not be caught by the map.
    const letScroll = (event) => {
      if (performance.now() - lastScrollMs < SCROLL_PAUSE_MS) event.stopPropagation();
    };
    element.addEventListener("wheel", letScroll, { capture: true, passive: true });
    element.addEventListener("mouseleave", () => this.point({}));
    this.deck = new deck.Deck({
      canvas: this.canvas,
      viewState: atlas.view,
      controller: { dragRotate: false, touchRotate: false, keyboard: { rotateSpeedX: 0, rotateSpeedY: 0 } },
      touchAction: "pan-y",
      pickingRadius: 5,
      parameters: { depthCompare: "always" },
      getCursor: ({ isDragging, isHovering }) =>
        isDragging ? "grabbing" : isHovering ? "pointer" : "grab",
      onViewStateChange: ({ viewState }) => atlas.moveTo(viewState),
      onHover: (picked) => this.point(picked),
      onClick: (picked) => {
        this.point(picked);
        atlas.click(picked);
      },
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
    const { view, density, tiles, clicked, growth } = this.atlas;
    const shapes = this.layers.filter(({ mark }) => mark !== "label" && mark !== "badge");
    const layers = [
      tiles ? tileLayer(tiles.url) : density && densityLayer(density),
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

  point(picked) {
    showTooltip(this.tooltip, picked);
    const layer = picked.object && picked.layer.props.source;
    for (const link of new Set(this.layers.map((each) => each.link))) {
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
