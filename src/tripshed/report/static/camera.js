// Where a map looks. Panes that move together share one camera.

const MOST_ZOOM = 18;
const MOST_FITTED_ZOOM = 15;

class Camera {
  /** `bounds` are the west, south, east and north that `element` shows at first. */
  constructor(element, bounds) {
    Object.assign(this, { element, bounds, panes: [] });
    this.view = this.home = this.fitted(bounds);
    new ResizeObserver(() => this.resize()).observe(element);
  }

  /** How much wider than described lines are drawn: wider close up, and thinner on a small map. */
  get growth() {
    const small = Math.min(1, Math.sqrt(this.element.clientWidth / 600));
    return small * Math.min(2 ** (0.4 * (this.view.zoom - this.home.zoom)), 2.5);
  }

  fitted([west, south, east, north], padding = 0) {
    // A notebook may start the page before it has any size.
    const [width, height] = [this.element.clientWidth || 1, this.element.clientHeight || 1];
    const { longitude, latitude, zoom } = new deck.WebMercatorViewport({ width, height }).fitBounds(
      [[west, south], [east, north]],
      { padding: padding * Math.min(width, height), maxZoom: MOST_FITTED_ZOOM },
    );
    return { longitude, latitude, zoom };
  }

  show(view) {
    this.view = view;
    for (const pane of this.panes) pane.draw();
  }

  moveTo({ longitude, latitude, zoom }) {
    if (zoom <= MOST_ZOOM && zoom >= this.home.zoom - 5) this.show({ longitude, latitude, zoom });
  }

  zoomBy(steps) {
    this.moveTo({ ...this.view, zoom: this.view.zoom + steps });
  }

  goHome() {
    this.show(this.home);
  }

  /** Move to some points, or home if there are none or they fill most of it. */
  reveal(points) {
    if (points.length === 0) return this.goHome();
    const box = boundsOf(points);
    const near = this.fitted(box, 0.14);
    const [west, south, east, north] = this.bounds;
    const atHome = box[0] >= west && box[1] >= south && box[2] <= east && box[3] <= north;
    this.show(atHome && near.zoom < this.home.zoom ? this.home : near);
  }

  resize() {
    if (!this.element.clientWidth || matchMedia("print").matches) return;
    const wasHome = Object.entries(this.home).every(([key, at]) => Math.abs(this.view[key] - at) < 1e-6);
    this.home = this.fitted(this.bounds);
    this.show(wasHome ? this.home : this.view);
  }
}
