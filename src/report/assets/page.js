"use strict";

const each = (selector, visit, root = document) => root.querySelectorAll(selector).forEach(visit);

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  each("th", (other) => (other.ariaSort = null), heading.parentNode);
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const seconds = { ms: 0.001, min: 60, h: 3600 };
  const value = (row) => (text(row) === "best" ? 0 : parseFloat(text(row)) * (seconds[text(row).split(" ")[1]] ?? 1));
  const order = (a, b) => value(a) - value(b) || text(a).localeCompare(text(b), "en", { numeric: true });
  body.append(...[...body.rows].sort((a, b) => sign * order(a, b)));
}

each(".sortable th", (heading) => {
  heading.onclick = () => sortBy(heading);
  heading.onkeydown = (event) => event.key === "Enter" && sortBy(heading);
});

each("[data-save]", (button) => {
  button.onclick = () => {
    const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
    const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    Object.assign(document.createElement("a"), { href, download: button.dataset.save }).click();
  };
});

each("select.points", (select) => {
  const show = () => each(".point", (point) => (point.hidden = point.dataset.label !== select.selectedOptions[0].textContent), select.closest("section"));
  select.onchange = show;
  show();
});

// Plotly reads tags and entities in its labels.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

// The corners and faces of a unit sphere.
const SPHERE = (() => {
  const [rings, sides] = [5, 8];
  const [corners, faces] = [[], []];
  for (let ring = 0; ring <= rings; ring++) {
    for (let side = 0; side < sides; side++) {
      const [down, around] = [(Math.PI * ring) / rings, (2 * Math.PI * side) / sides];
      corners.push([Math.sin(down) * Math.cos(around), Math.sin(down) * Math.sin(around), Math.cos(down)]);
      const [here, next] = [ring * sides + side, ring * sides + ((side + 1) % sides)];
      if (ring > 0 && ring < rings) faces.push([here, next + sides, next]);
      if (ring < rings - 1) faces.push([here, here + sides, next + sides]);
    }
  }
  return { corners, faces };
})();

function trace(map, colour) {
  const rounded = (value) => (value === null ? "missing" : Number(value.toPrecision(4)));
  const tips = map.ids.map((id, row) =>
    [id, map.sizes[row] > 1 && `${map.sizes[row]} molecules`, colour && `${colour.name}: ${rounded(colour.values[row])}`].filter(Boolean).map(plain).join("<br>"),
  );
  const values = colour?.values.map((value) => value ?? NaN) ?? map.sizes;
  const scale = { colorscale: "Viridis", showscale: Boolean(colour), colorbar: { title: { text: plain(colour?.name ?? ""), side: "right" }, thickness: 14, len: 0.7 } };
  const [x, y, z] = map.axes.map((axis) => axis.values);
  if (map.sizes.every((size) => size === 1)) {
    return { type: "scatter3d", mode: "markers", x, y, z, hovertext: tips, hoverinfo: "text", marker: { size: 3, opacity: 0.7, color: values, ...scale } };
  }
  const width = Math.max(...[x, y, z].map((axis) => Math.max(...axis) - Math.min(...axis)));
  const unit = (0.05 * width) / Math.cbrt(Math.max(...map.sizes));
  const byCorner = (value) => map.ids.flatMap((_, row) => SPHERE.corners.map((corner) => value(row, corner)));
  const place = (axis) => byCorner((row, corner) => map.axes[axis].values[row] + unit * Math.cbrt(map.sizes[row]) * corner[axis]);
  const index = (end) => map.ids.flatMap((_, row) => SPHERE.faces.map((face) => row * SPHERE.corners.length + face[end]));
  const mesh = { x: place(0), y: place(1), z: place(2), i: index(0), j: index(1), k: index(2) };
  return { type: "mesh3d", ...mesh, intensity: byCorner((row) => values[row]), hovertext: byCorner((row) => tips[row]), hoverinfo: "text", opacity: 0.55, ...scale };
}

// A browser allows few 3D scenes at once, so each exists only while it is in view.
each(".map", (figure) => {
  const [scene, select] = [figure.querySelector(".scene"), figure.querySelector("select")];
  const map = JSON.parse(figure.querySelector("script").textContent);
  const [xaxis, yaxis, zaxis] = map.axes.map((axis) => ({ title: { text: plain(axis.name) } }));
  const layout = { margin: { l: 0, r: 0, t: 0, b: 0 }, uirevision: 1, scene: { xaxis, yaxis, zaxis, aspectmode: "data", camera: { eye: { x: 1.7, y: 1.7, z: 1.2 } } } };
  const draw = () => Plotly.react(scene, [trace(map, map.properties[select.selectedIndex])], layout, { displayModeBar: false, responsive: true, scrollZoom: false });
  select.onchange = draw;
  new IntersectionObserver((entries) => (entries.at(-1).isIntersecting ? draw() : Plotly.purge(scene))).observe(scene);
});
