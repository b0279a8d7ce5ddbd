// A map figure: the state that its switches, panes, legends and tables share.

class Atlas {
  static all = [];

  static async start(figure) {
    const described = JSON.parse(figure.querySelector("script").textContent);
    const density = described.density && readPiece(described.density);
    if (density) density.image ??= await loadImage(density.source);
    Atlas.all.push(new Atlas(figure, { ...described, density }));
  }

  /** Find the map that an element speaks to: the one it stands beside, or its section's first. */
  static of(element, link, section = element.closest("section")) {
    const figures = [element.closest(".atlas"), ...section.querySelectorAll(".atlas")];
    const atlases = figures.map((figure) => Atlas.all.find((atlas) => atlas.figure === figure));
    return atlases.find((atlas) => atlas && (link ? atlas.links.has(link) : atlas.switches));
  }

  constructor(figure, { bounds, start, panes, layers, density, wantsStreets }) {
    Object.assign(this, { figure, state: start, tiles: readJson("tiles"), chosen: NOTHING });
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
    this.switches = figure.querySelector("form");
    this.switches?.addEventListener("input", ({ target }) => this.turn(target));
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

  /** Turn the switches, as the reader would, until what has this `when` shows. */
  switchTo(when) {
    for (const [name, options] of Object.entries(when)) {
      const control = this.switches?.elements.namedItem(name);
      if (!control || options.includes(this.state[name])) continue;
      const [option] = options;
      const input = control.type ? control : [...control].find(({ value }) => value === option);
      if (input.type === "range") input.value = JSON.parse(input.dataset.options).indexOf(option);
      else input.checked = input.type === "radio" || option === "on";
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }

  /** Bring up what belongs to a shape, or else choose its group. Bare ground lets both go. */
  click(layer, item) {
    if (layer?.onClick) {
      const shown = [...readPiece(layer.onClick, unpackShapes), item];
      const again = this.clicked?.includes(item);
      this.clicked = again ? null : shown.filter(({ shape }) => shape === item.shape);
      this.draw();
    } else if (layer?.link) {
      this.choose(this.toggled(layer.link, layer.groups(item.shape)));
      const row = this.figure.querySelector(".beside > :not([hidden]) .chosen");
      if (row) row.closest(".scroll").scrollTop = row.offsetTop - 100;
    } else {
      this.clicked = null;
      this.choose(NOTHING);
    }
  }

  /** Return the choice of one group, or of nothing if it is chosen already. */
  toggled(link, group) {
    const again = this.chosen.link === link && String(this.chosen.groups) === String(group);
    return again || !group ? NOTHING : { link, groups: [group] };
  }

  /** Single out some groups of a link: their shapes, their rows and their chart. */
  choose(chosen) {
    this.chosen = chosen;
    for (const layer of this.layers) divide(layer, layer.link === chosen.link ? chosen.groups : []);
    markLinked(this, "chosen", chosen);
    const card = this.figure.querySelector(".card");
    const chart = linkedTo(this, ".chart.chosen")[0];
    card.replaceChildren(...(chart?.cloneNode(true).children ?? []));
    if (chart) addButton(card, "×", "Close", () => this.reveal(NOTHING));
    this.draw();
  }

  /** Make a choice from outside the map, and bring it before the reader's eyes. */
  reveal(chosen, when = {}) {
    this.switchTo(when);
    const pane = this.panes.at(-1);
    this.choose(chosen);
    const holdsChoice = (layer) => layer.chosenItems.length > 0;
    if (!this.panes.some(({ layers }) => layers.some(holdsChoice))) {
      this.switchTo(this.layers.find(holdsChoice)?.when ?? {});
    }
    const items = pane.layers.flatMap((layer) => layer.chosenItems);
    pane.camera.reveal(items.flatMap(({ paths }) => paths[0]));
    pane.element.scrollIntoView({ block: "nearest" });
  }

  /** Say that the online base is missing. The map's own base lies under it. */
  missTiles() {
    for (const { credit } of this.panes) {
      credit.textContent = `Tiles from ${this.tiles.server} did not load. This is the report's own base.`;
    }
  }

  draw() {
    for (const pane of this.panes) pane.draw();
  }
}
