// A comparison: titles its two maps after the chosen step, and gives paper a map of every step.

const MOST_PRINTED_VIEWS = 12;

for (const slider of document.querySelectorAll('#comparison input[type="range"]')) {
  const steps = JSON.parse(slider.dataset.options);
  const titles = slider.closest(".atlas").querySelectorAll(":scope > .panes:not(.with-close-up) h4");
  slider.addEventListener("input", () => {
    const periods = steps[slider.valueAsNumber].split(" → ");
    titles.forEach((title, side) => (title.textContent = periods[side]));
  });
}

/** Copy the maps as they are now, with their legends, as a still picture. */
function stillOf(atlas) {
  for (const pane of atlas.panes) pane.freeze();
  const still = Object.assign(document.createElement("div"), { className: "still" });
  const parts = atlas.figure.querySelectorAll(":scope > :is(.panes, .legends)");
  still.append(...[...parts].map((part) => part.cloneNode(true)));
  for (const legend of still.querySelectorAll("[data-when]")) delete legend.dataset.when;
  still.querySelectorAll(".snapshot").forEach((canvas, i) => {
    canvas.getContext("2d").drawImage(atlas.panes[i].snapshot, 0, 0);
  });
  return still;
}

/** Put the map of each step above its table. With too many steps, say that only one is printed. */
function printEveryStep(atlas) {
  const views = [...atlas.figure.querySelectorAll(".beside > div")];
  if (views.length > MOST_PRINTED_VIEWS) atlas.figure.classList.add("one-step");
  if (views.length > MOST_PRINTED_VIEWS || views.length < 2) return;
  const onScreen = views.find((view) => !view.hidden);
  for (const view of views) {
    atlas.switchTo(JSON.parse(view.dataset.when));
    view.querySelector("h3").after(stillOf(atlas));
  }
  atlas.switchTo(JSON.parse(onScreen.dataset.when));
  atlas.figure.classList.add("every-step");
}

addEventListener("beforeprint", () => {
  Atlas.all.filter(({ figure }) => figure.closest("#comparison")).forEach(printEveryStep);
});
addEventListener("afterprint", () => {
  for (const still of document.querySelectorAll(".still")) still.remove();
});
