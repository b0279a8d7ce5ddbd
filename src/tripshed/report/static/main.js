// Starts the page. Without WebGL the maps keep their placeholder, and the rest still works.

startTables();
startLinks();

if (document.createElement("canvas").getContext("webgl2")) {
  document.querySelectorAll(".atlas").forEach(Atlas.start);
}

// Paper cannot be unfolded.
let foldedForScreen = [];
addEventListener("beforeprint", () => {
  foldedForScreen = [...document.querySelectorAll("details.parameters:not([open])")];
  for (const details of foldedForScreen) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of foldedForScreen) details.open = false;
});

// In a notebook's frame, a plain link to a heading would load the notebook itself.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    if (location.protocol !== "about:") return;
    event.preventDefault();
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  });
}
