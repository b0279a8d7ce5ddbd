// A map figure: the state that its switches, panes, legends and tables share.

class Atlas {
  static async start(figure) {
    const described = JSON.parse(figure.querySelector("script").textContent);
    if (described.density) described.density.image = await loadImage(described.density.source);
    return new Atlas(figure, described);
  }

  constructor(figure, { bounds, start, panes, layers, density, wantsStreets }) {
    Object.assign(this, { figure, state: start, tiles: readJson("tiles") });
    const pictures = [density && { id: "density", ...density }, wantsStreets && paintStreets()];
    this.pictures = pictures.filter(Boolean);
    this.layers = layers.map(unpackLayer);
    this.links = new Set(layers.map((layer) => layer.link).filter(Boolean));
    const elements = figure.querySelectorAll(".map");
    const shared = new Camera(elements[0], bounds);
    this.panes = panes.map(({ fixed, closeUp }, i) => {
      const camera = closeUp ? new Camera(elements[i], closeUp) : shared;
      return new Pane(this, elements[i], fixed, camera);
    });
    figure.querySelector("form").addEventListener("input", ({ target }) => this.turn(target));
    links.listeners.push((link, reveal) => this.links.has(link) && this.follow(link, reveal));
    addEventListener("beforeprint", () => this.panes.forEach((pane) => pane.freeze()));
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

  /** Bring up what belongs to a shape, or else choose its group. Bare ground lets both go. */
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
      for (const link of this.links) links.choose(link, 0);
    }
    this.draw();
  }

  /** Show the group that was chosen here or elsewhere: its row, its chart and its shapes. */
  follow(link, reveal) {
    const row = this.figure.querySelector(".beside > :not([hidden]) .chosen");
    if (row && !reveal) row.closest(".scroll").scrollTop = row.offsetTop - 100;
    const chart = document.querySelector(`.chart.chosen[data-link="${CSS.escape(link)}"]`);
    this.panes.at(-1).inset.replaceChildren(...(chart?.cloneNode(true).children ?? []));
    if (reveal) {
      const pane = this.panes.at(-1);
      const chosen = links.chosen.get(link);
      const items = pane.layers
        .filter((layer) => chosen && layer.link === link)
        .flatMap((layer) => layer.items.filter(({ shape }) => layer.groups(shape) === chosen));
      pane.camera.reveal(items.flatMap(({ paths }) => paths[0]));
    }
    this.draw();
  }

  draw() {
    for (const pane of this.panes) pane.draw();
  }
}
