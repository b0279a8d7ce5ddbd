// The facts of the shape under the pointer.

const TOOLTIP_GAP_PX = 14;

function showTooltip(tooltip, { object, layer, x, y }) {
  const facts = object ? layer.props.source.facts : [];
  tooltip.hidden = facts.length === 0;
  if (tooltip.hidden) return;
  tooltip.replaceChildren();
  facts.forEach(([label, value], line) => {
    if (line === 0) {
      addElement(tooltip, "strong", "", `${label} ${value(object.shape)}`);
    } else {
      addElement(addElement(tooltip, "div", "", label), "b", "", value(object.shape));
    }
  });
  const within = (at, size, room) =>
    Math.max(0, at + TOOLTIP_GAP_PX + size < room ? at + TOOLTIP_GAP_PX : at - TOOLTIP_GAP_PX - size);
  const map = tooltip.parentElement;
  tooltip.style.left = `${within(x, tooltip.offsetWidth, map.clientWidth)}px`;
  tooltip.style.top = `${within(y, tooltip.offsetHeight, map.clientHeight)}px`;
}
