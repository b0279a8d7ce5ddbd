// A map figure: the state that its switches, panes, legends and tables share.

const MOST_ZOOM = 17.5;

class Atlas {
  static async start(figure) {
    const described = JSON.parse(figure.querySelector("script").textContent);
    if (described.density) described.density.image = await loadImage(described.density.source);
    return new Atlas(figure, described);
  }

  constructor(figure, { bounds, start, panes, layers, density, wantsStreets }) {
    Object.assign(this, { figure, bounds, density, state: start, tiles: readJson("tiles") });
    const streets = wantsStreets && !this.tiles && readJson("streets");
    this.layers = (streets ? [streets, ...layers] : layers).map(unpackLayer);
    this.elements = [...figure.querySelectorAll(".map")];
    this.view = this.home = this.fitted(bounds);
    this.panes = this.elements.map((element, i) => new Pane(this, element, panes[i]));
    figure.querySelector("form").addEventListener("input", ({ target }) => this.turn(target));
    links.listeners.push((link, reveal) => this.follow(link, reveal));
    new ResizeObserver(() => this.resize()).observe(this.elements[0]);
    addEventListener("beforeprint", () => this.panes.forEach((pane) => pane.freeze()));
  }

  /** How much wider than described lines are drawn: wider close up, and thinner on a phone. */
  get growth() {
    const small = Math.min(1, Math.sqrt(this.elements[0].clientWidth / 700));
    return small * Math.min(2 ** (0.4 * (this.view.zoom - this.home.zoom)), 2.5);
  }

  fitted([west, south, east, north], padding = 0) {
    const { clientWidth: width, clientHeight: height } = this.elements[0];
    const corners = [[west, south], [east, north]];
    const viewport = new deck.WebMercatorViewport({ width, height });
    const { longitude, latitude, zoom } = viewport.fitBounds(corners, { padding, maxZoom: 15 });
    return { longitude, latitude, zoom };
  }

  moveTo({ longitude, latitude, zoom }) {
    if (zoom > MOST_ZOOM || zoom < this.home.zoom - 4) return;
    this.view = { longitude, latitude, zoom };
    this.draw();
  }

  zoomBy(steps) {
    this.moveTo({ ...this.view, zoom: this.view.zoom + steps });
  }

  goHome() {
    this.view = this.home;
    this.draw();
  }

  resize() {
    if (!this.elements[0].clientWidth || matchMedia("print").matches) return;
    const wasHome = this.view === this.home;
    this.home = this.fitted(this.bounds);
    if (wasHome) this.view = this.home;
    this.draw();
  }

  /** Take the new option of a switch. */
  turn(input) {
    let option = input.value;
    if (input.type === "checkbox") option = input.checked ? "on" : "off";
    if (input.type === "range") {
      option = input.nextElementSibling.value = JSON.parse(input.dataset.options)[input.value];
    }
    this.state[input.name] = option;
    for (const element of this.figure.querySelectorAll("[data-when]")) {
      element.hidden = !applies(JSON.parse(element.dataset.when), this.state);
    }
    this.draw();
  }

  click({ object, layer: picked }) {
    const layer = object && picked.props.source;
    if (layer?.onClick) {
      const shown = [...readPiece(layer.onClick, unpackShapes), object];
      const again = this.clicked?.includes(object);
      this.clicked = again ? null : shown.filter(({ shape }) => shape === object.shape);
    } else if (layer?.link) {
      links.choose(layer.link, layer.groups(object.shape));
    } else {
      this.clicked = null;
      for (const link of new Set(this.layers.map((each) => each.link))) links.choose(link, 0);
    }
    this.draw();
  }

  /** Show the group that was chosen here or elsewhere: its row, its chart and its shapes. */
  follow(link, reveal) {
    const layers = this.panes[0].layers.filter((layer) => layer.link === link);
    if (!this.layers.some((layer) => layer.link === link)) return;
    const row = this.figure.querySelector(".beside > :not([hidden]) .chosen");
    if (row && !reveal) row.closest(".scroll").scrollTop = row.offsetTop - 100;
    const chart = document.querySelector(`.chart.chosen[data-link="${CSS.escape(link)}"]`);
    if (link) this.panes[0].inset.replaceChildren(...(chart?.cloneNode(true).children ?? []));
    if (reveal) this.reveal(layers, links.chosen.get(link));
    this.draw();
  }

  /** Move closer to a group, or back out when none is chosen. */
  reveal(layers, group) {
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    for (const layer of layers) {
      for (const { paths } of layer.items.filter(({ shape }) => layer.groups(shape) === group)) {
        for (const [lon, lat] of paths[0]) {
          [box[0], box[1]] = [Math.min(box[0], lon), Math.min(box[1], lat)];
          [box[2], box[3]] = [Math.max(box[2], lon), Math.max(box[3], lat)];
        }
      }
    }
    const near = group && box[0] < box[2] && this.fitted(box, this.elements[0].clientWidth / 8);
    this.view = near && near.zoom > this.home.zoom ? near : this.home;
  }

  draw() {
    for (const pane of this.panes) pane.draw();
  }
}
