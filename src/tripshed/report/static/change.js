// Names the two maps of a comparison after the slider's period and the one that follows it.

for (const slider of document.querySelectorAll('#comparison input[type="range"]')) {
  const periods = JSON.parse(slider.dataset.options);
  const titles = slider.closest(".atlas").querySelectorAll(".pane > h4");
  slider.addEventListener("input", () => {
    titles.forEach((title, side) => {
      title.textContent = periods[(slider.valueAsNumber + side) % periods.length];
    });
  });
}
