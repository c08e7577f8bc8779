// Runs in each tab, again after every reconnection. It is the part that still works when the viewer does not.
const PATIENCE = 2500; // ms by which the viewer's newest word may be late
const DRIFT = 0.01; // how fast the two clocks may part

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function makeLegend() {
  const box = add(document.body, "details", { className: "dls-legend" });
  add(box, "summary", { textContent: "Legend" });
  const rows = add(box, "div");
  const wide = matchMedia("(min-width: 1000px)");
  (wide.onchange = () => (box.open = wide.matches))();
  return (entries) => {
    rows.replaceChildren();
    for (const [text, colour] of entries) {
      const row = add(rows, "div");
      add(row, "span", { className: "dot", style: `background: rgb(${colour})` });
      row.append(text);
    }
  };
}

function install() {
  add(document.head, "style", { textContent: STYLE });
  const banner = add(document.body, "div", { className: "dls-banner" });
  const tellHeight = () => document.body.style.setProperty("--dls-banner-height", `${banner.offsetHeight}px`);
  new ResizeObserver(tellHeight).observe(banner);
  const showLegend = makeLegend();
  let newest, offset;

  function show() {
    if (!newest) return;
    const age = performance.now() - offset - newest.time;
    const lost = `No word from the viewer for ${Math.round(age / 1000)} s. Nothing here is live: the arm may be moving.`;
    const end = newest.farewell || (age > PATIENCE ? lost : "");
    document.documentElement.dataset.dls = end ? "stale" : "live";
    document.title = `${end ? "Not live: " : ""}${newest.title}`;
    banner.textContent = end || newest.alarm || newest.hint;
    banner.classList.toggle("alarm", Boolean(end || newest.alarm));
  }

  // viser would send every keystroke, and 0.5 begins with 0. It still hears of `change`: Enter, or leaving the box.
  const holdBack = (event) => event.target.matches(".mantine-TextInput-input") && event.stopPropagation();
  document.addEventListener("input", holdBack, { capture: true });
  setInterval(show, 250);
  return {
    connect() {
      offset = undefined;
    },
    // The quickest word so far relates the two clocks, so that a backlog is not taken for news.
    hear(word) {
      const allowed = offset === undefined ? Infinity : offset + DRIFT * (word.time - newest.time);
      offset = Math.min(allowed, performance.now() - word.time);
      newest = word;
      showLegend(word.legend);
      show();
    },
  };
}

window.dls ??= install();
window.dls.connect();
