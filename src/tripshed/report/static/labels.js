// Names, numbers and the scale bar, as HTML over a map. Places are in percent, so they survive print.

const MOST_LABELS = 150;
const LABEL_HEIGHT_PX = 18;
const SCALE_BAR_PX = 130;
const RISES_PX = { badge: [0], label: [12, -12, 22, -22], street: [0] };

/** Place badges before labels, and leave out any that would cover an earlier one. */
function placeLabels(holder, layers, viewport) {
  const taken = [];
  holder.replaceChildren();
  for (const mark of Object.keys(RISES_PX)) {
    for (const layer of layers.filter((each) => each.mark === mark)) {
      for (const { shape, paths } of layer.items) {
        if (holder.childElementCount === MOST_LABELS) return;
        if (emphasis(layer, shape) < 1) continue;
        const [x, y] = viewport.project(paths[0][0]);
        const text = layer.text(shape);
        const angle = layer.angle_deg(shape);
        const box = RISES_PX[mark]
          .map((rise) => ({ x, y: y - rise, half: textWidth(text) / 2 + 7 }))
          .find((each) => turned(each, angle).every((part) => fits(part, taken, viewport)));
        if (!box) continue;
        taken.push(...turned(box, angle));
        const { style } = addElement(holder, "span", mark, text);
        style.left = `${(100 * box.x) / viewport.width}%`;
        style.top = `${(100 * box.y) / viewport.height}%`;
        style.rotate = `${-angle}deg`;
        style.setProperty("--colour", layer.colour(shape));
      }
    }
  }
}

/** Cover a label by its own box, or by several small ones if it is turned. */
function turned({ x, y, half }, degrees) {
  if (!degrees) return [{ x, y, half }];
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((degrees * Math.PI) / 180));
  return Array.from({ length: Math.ceil(half / 8) }, (_, step) => {
    const along = 8 - half + 16 * step;
    return { x: x + cos * along, y: y - sin * along, half: 8 };
  });
}

function fits({ x, y, half }, taken, { width, height }) {
  const inside = x > half && x < width - half && y > 9 && y < height - 9;
  const collides = (other) =>
    Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < LABEL_HEIGHT_PX + 2;
  return inside && !taken.some(collides);
}

/** Estimate without measuring, which would lay the page out for each label. */
function textWidth(text) {
  return [...text].reduce((width, letter) => width + (letter > "\u2e7f" ? 11.5 : 6.2), 0);
}

function placeScaleBar(bar, viewport) {
  const longestM = viewport.metersPerPixel * Math.min(SCALE_BAR_PX, viewport.width / 4);
  const power = 10 ** Math.floor(Math.log10(longestM));
  const metres = power * [5, 2, 1].find((step) => step * power <= longestM);
  bar.textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
  bar.style.width = `${(100 * metres) / viewport.metersPerPixel / viewport.width}%`;
}
