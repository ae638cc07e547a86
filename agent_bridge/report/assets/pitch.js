// The pitch, in metres. The scouted team attacks -x.
function markings(colour, width) {
  const box = (x, half, depth) => shape("rect", { x, y: -half, width: depth, height: 2 * half });
  return shape("g", { fill: "none", stroke: colour, "stroke-width": width, "pointer-events": "none" },
    box(-52.5, 34, 52.5), box(0, 34, 52.5), shape("circle", { r: 9.15 }), box(-52.5, 20.16, 16.5), box(36, 20.16, 16.5),
    box(-52.5, 9.16, 5.5), box(47, 9.16, 5.5), box(-54.5, 7.01, 2), box(52.5, 7.01, 2));
}

// The direction of attack and a scale, on a strip along the lower edge of a view.
function bearings([left, top, width, height], metres, degrees = 180) {
  const unit = width / 100, y = top + height - 2.4 * unit, right = left + width - 3 * unit, middle = [left + 5 * unit, y];
  return [shape("rect", { x: left, y: y - 2.4 * unit, width, height: 5 * unit, fill: "white" }),
    arrow(...polar(-1.8 * unit, degrees, middle), ...polar(1.8 * unit, degrees, middle), COLOURS.ink, 0.3 * unit, 1.6 * unit),
    label(left + 8 * unit, y, "they attack", 2.6 * unit, COLOURS.ink, "start"),
    line(right - metres, y, right, y, COLOURS.ink, 0.3 * unit),
    label(right - metres - unit, y, `${metres} m`, 2.6 * unit, COLOURS.ink, "end")];
}

const emptyPitch = (width) => [shape("rect", { x: -52.5, y: -34, width: 105, height: 68, fill: "#f5f9f4" }), markings("#a3aeb9", width)];

function drawPitch(id, marks) {
  const box = [-56, -36, 112, 78];
  draw(byId(id), box, [...emptyPitch(0.25), ...marks, ...bearings(box, 10)]);
}

// A player from above: his body, the way he faces and his reach.
function figure(x, y, degrees, reach, colour, width) {
  return [disc(x, y, reach, "none", COLOURS.ink, width / 2), disc(x, y, 0.3, colour, COLOURS.ink, width),
    line(x, y, ...polar(reach, degrees, [x, y]), COLOURS.ink, width)];
}

const shirt = (x, y, unum, size, colour, ink) => shape("g", { class: "shirt" },
  disc(x, y, size, colour, COLOURS.ink, size / 10), label(x, y, unum > 0 ? `${unum}` : "?", 1.15 * size, ink));

// Shades for counts up to `most`, and the legend that explains them.
function shades(most, colour) {
  const opacity = (cycles) => (cycles / most) ** 0.6;
  const steps = [...new Set([1 / 20, 1 / 4, 1 / 2, 1].map((part) => Math.ceil(part * most)))].filter(Boolean);
  return {
    paint: (cycles) => ({ fill: colour, "fill-opacity": opacity(cycles), "data-cycles": cycles }),
    legend: legendOf(steps.map((cycles) => [swatch(colour, opacity(cycles)), cycles === most ? several(cycles, "cycle") : fixed(cycles)])),
  };
}
