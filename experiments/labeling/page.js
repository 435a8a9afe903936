// The script of page.html. page.c defines `round`.
const SUGGESTION_KEYS = "qwert";
const GRID_PAGE_SIZE = 24;
const DEFAULT_ZOOM = 3;
const MAX_ZOOM = 16;
const SKIP_LABEL = "?";

const getElement = id => document.getElementById(id);
const imageCount = round.files.length;
const storageKey = "alba-labels-1-" + round.key;

// Stored in the browser. An entry of `history` is [index, previous label, continues a batch].
let state = {at: 0, labels: round.files.map(() => ""), classes: [], history: []};
let isStored = true;
const view = {isGrid: false, gridPage: 0, selected: new Set(), zoom: 1, highlightedOption: 0, download: null};
// A busy Chromium gives a page that asks too early an empty storage that keeps nothing.
// Once it has answered any other request, it knows the page.
await navigator.locks?.query().catch(() => {});

// State

function restoreState() {
  try {
    if (isStored) state = JSON.parse(localStorage.getItem(storageKey)) || state;
  } catch {
    isStored = false;
  }
  state.classes = [...new Set([...state.classes, ...round.classes])];
  render();
}

// Only the user's actions are saved, so a page that opens with an old state overwrites nothing.
function saveState() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    isStored = false;
  }
  render();
}

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

// Returns [{name, probability}], the most probable first. A validation image has none.
function getSuggestions(index) {
  return (round.suggestions[index] ?? []).map(([label, probability]) => ({name: round.classes[label], probability}));
}

const getTopSuggestion = index => getSuggestions(index)[0]?.name;

// The images of one suggested class are adjacent, so that a wrong one stands out.
const gridOrder = [...round.files.keys()].sort((left, right) => {
  const getSortKey = index => round.suggestions[index]?.[0][0] ?? round.classes.length;
  return getSortKey(left) - getSortKey(right);
});
const gridPageCount = Math.ceil(imageCount / GRID_PAGE_SIZE);
const getGridImages = () => gridOrder.slice(view.gridPage * GRID_PAGE_SIZE, (view.gridPage + 1) * GRID_PAGE_SIZE);

// Actions

function moveBy(step) {
  if (view.isGrid) {
    view.gridPage = clamp(view.gridPage + step, 0, gridPageCount - 1);
    view.selected.clear();
  } else {
    state.at = clamp(state.at + step, 0, imageCount - 1);
    view.zoom = 1;
  }
  saveState();
}

// One step of the undo history.
function labelImages(indices, getLabel) {
  indices.forEach((index, position) => {
    state.history.push([index, state.labels[index], position > 0]);
    state.labels[index] = getLabel(index);
  });
  moveBy(!view.isGrid || getGridImages().every(index => state.labels[index]) ? 1 : 0);
}

function applyLabel(name) {
  labelImages(view.isGrid ? [...view.selected] : [state.at], () => name);
}

function confirmSuggestions() {
  const indices = [...view.selected].filter(getTopSuggestion);
  if (indices.length > 0) labelImages(indices, getTopSuggestion);
}

function undoLabels() {
  while (state.history.length > 0) {
    const [index, previousLabel, continuesBatch] = state.history.pop();
    state.at = index;
    state.labels[index] = previousLabel;
    view.gridPage = Math.floor(gridOrder.indexOf(index) / GRID_PAGE_SIZE);
    if (!continuesBatch) break;
  }
  moveBy(0);
}

function toggleGrid() {
  view.isGrid = !view.isGrid;
  view.gridPage = Math.floor(Math.max(gridOrder.findIndex(index => !state.labels[index]), 0) / GRID_PAGE_SIZE);
  if (!view.isGrid && state.labels[state.at] && state.labels.includes("")) state.at = state.labels.indexOf("");
  moveBy(0);
}

function toggleSelection(index) {
  if (!view.selected.delete(index)) view.selected.add(index);
  render();
}

function selectAll() {
  const unlabeled = getGridImages().filter(index => !state.labels[index]);
  view.selected = new Set(unlabeled.every(index => view.selected.has(index)) ? [] : unlabeled);
  render();
}

function setZoom(zoom) {
  view.zoom = clamp(zoom, 1, MAX_ZOOM);
  renderZoom();
}

const toggleZoom = () => setZoom(view.zoom > 1 ? 1 : DEFAULT_ZOOM);

// Class search

const foldText = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ");

// Lower is better; -1 is no match.
function rankMatch(name, query) {
  const foldedName = foldText(name);
  const foldedQuery = foldText(query);
  return [
    name === query,
    foldedName === foldedQuery,
    foldedName.startsWith(foldedQuery),
    foldedName.includes(" " + foldedQuery),
    foldedName.includes(foldedQuery),
  ].indexOf(true);
}

// Returns [{name, isNew}]: the matching classes, then the query as a new class.
function listClassOptions() {
  const query = getElement("search").value.trim();
  if (!query) return state.classes.map(name => ({name}));
  const options = state.classes
    .map(name => ({name, rank: rankMatch(name, query)}))
    .filter(option => option.rank >= 0)
    .sort((left, right) => left.rank - right.rank);
  // Case distinguishes only classes that are single letters.
  const isKnown = state.classes.some(name => name === query || (query.length > 1 && name.toLowerCase() === query.toLowerCase()));
  const breaksClassList = round.command?.classesFlag && query.includes(",");
  return isKnown || breaksClassList ? options : [...options, {name: query, isNew: true}];
}

function closeSearch() {
  getElement("search").value = "";
  getElement("search").blur();
  view.highlightedOption = 0;
}

function chooseOption(option) {
  if (option.isNew && option.name !== SKIP_LABEL) state.classes.push(option.name);
  closeSearch();
  applyLabel(option.name);
}

function handleSearchKey(event) {
  const options = listClassOptions();
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.key === "Enter" && !event.isComposing) {
    const option = event.shiftKey ? options.find(({isNew}) => isNew) : options[view.highlightedOption];
    if (option && isSearching()) chooseOption(option);
  } else if (event.key === "Escape") {
    closeSearch();
    render();
  } else if (step) {
    event.preventDefault();
    view.highlightedOption = clamp(view.highlightedOption + step, 0, options.length - 1);
    renderClasses();
  }
}

const isSearching = () => getElement("search").value.trim() !== "";

// The download and the next command

// An apostrophe keeps a spreadsheet from running a name as a formula; alba removes it again.
const quoteField = text => `"${text.replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
const quoteShellWord = text => /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function formatCsv() {
  // The content hash identifies the image wherever the download is saved, and after a renaming.
  const columns = {
    file: index => quoteField(round.files[index]),
    label: index => quoteField(state.labels[index]),
    content_hash: index => round.contentHashes[index],
  };
  if (round.isValidation.includes(true)) {
    columns[round.splitColumn] = index => round.isValidation[index] ? round.validationSplit : "";
  }
  if (round.currentLabels) {
    columns[round.suggestedLabelColumn] = index => quoteField(getTopSuggestion(index));
  }
  const rows = round.files.map((_, index) => Object.values(columns).map(formatCell => formatCell(index)));
  return "\ufeff" + [Object.keys(columns), ...rows].map(row => row.join(",") + "\n").join("");
}

// A browser renames a download whose name is taken, and the command would then read an older file.
// With a hash in the name, only an identical file can have it.
function formatDownloadName(csv) {
  let hash = 0x811c9dc5; // FNV-1a
  for (const byte of new TextEncoder().encode(csv)) hash = Math.imul(hash ^ byte, 0x01000193);
  const roundName = round.name.replace(/[^A-Za-z0-9]+/g, "-").replace(/^-|-$/g, "").slice(0, 40) || "round";
  return `${roundName}-${(hash >>> 0).toString(16).padStart(8, "0")}-labels.csv`;
}

function downloadLabels() {
  const csv = formatCsv();
  view.download = {csv, name: formatDownloadName(csv)};
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([csv], {type: "text/csv"}));
  link.download = view.download.name;
  link.click();
  render();
}

function formatCommand() {
  const {prefix, labelsFlag, classesFlag} = round.command;
  const directory = getElement("download-directory").value.trim() || ".";
  const path = `${directory.replace(/\/$/, "")}/${view.download.name}`;
  const pathWord = path.startsWith("~/") ? "~/" + quoteShellWord(path.slice(2)) : quoteShellWord(path);
  const classes = classesFlag ? ` ${classesFlag}=${quoteShellWord(state.classes.join(","))}` : "";
  return `${prefix}${classes} ${labelsFlag} ${pathWord}`;
}

// Rendering. Names enter the document only as text.

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createButton(key, name, onclick, ...details) {
  return createElement("button", {onclick}, createElement("kbd", {}, key), name, ...details);
}

function renderZoom() {
  getElement("picture").style.transform = `scale(${view.zoom})`;
  getElement("viewport").classList.toggle("zoomed", view.zoom > 1);
}

function renderSuggestions() {
  const buttons = getSuggestions(state.at).map(({name, probability}, rank) =>
    createButton(SUGGESTION_KEYS[rank].toUpperCase(), name, () => applyLabel(name),
      // An audit's probabilities only rank the classes.
      round.currentLabels ? "" : createElement("small", {}, `${Math.round(100 * probability)}%`)));
  const currentLabel = round.currentLabels?.[state.at];
  if (currentLabel) buttons.unshift(createButton("K", `Keep ${currentLabel}`, () => applyLabel(currentLabel)));
  if (round.isValidation[state.at]) buttons.push("Validation image: it measures the model, so it has no suggestions.");
  getElement("suggestions").replaceChildren(...buttons);
}

function renderImage() {
  const file = round.files[state.at];
  getElement("picture").src = round.pictures[state.at];
  getElement("caption").textContent = `${state.at + 1} of ${imageCount}: ${file}`;
  getElement("current-label").textContent = state.labels[state.at];
  getElement("original").href = "file://" + `${round.directory}/${file}`.split("/").map(encodeURIComponent).join("/");
  renderSuggestions();
  renderZoom();
}

function formatTileCaption(index) {
  if (state.labels[index]) return `✓ ${state.labels[index]}`;
  if (round.isValidation[index]) return "(validation)";
  const suggestion = getTopSuggestion(index);
  const currentLabel = round.currentLabels?.[index];
  return suggestion ? `${suggestion}?` + (currentLabel ? ` (now ${currentLabel})` : "") : "";
}

function createTile(index) {
  const caption = formatTileCaption(index);
  return createElement("button", {
    title: `${round.files[index]}\n${caption}`,
    className: state.labels[index] ? "labeled" : "",
    ariaPressed: String(view.selected.has(index)),
    onclick: () => toggleSelection(index),
  }, createElement("img", {src: round.pictures[index], alt: ""}), createElement("span", {}, caption));
}

function renderGrid() {
  const confirmedCount = [...view.selected].filter(getTopSuggestion).length;
  getElement("grid").replaceChildren(...getGridImages().map(createTile));
  getElement("grid-caption").textContent =
    `Page ${view.gridPage + 1} of ${gridPageCount}. Select images, then confirm or choose a class.`;
  getElement("confirm").replaceChildren(createElement("kbd", {}, "Enter"), ` Confirm ${confirmedCount} suggested`);
  getElement("confirm").disabled = confirmedCount === 0;
}

function renderClasses() {
  const buttons = listClassOptions().map(option => {
    const classIndex = state.classes.indexOf(option.name);
    const key = classIndex < 10 && !isSearching() ? String((classIndex + 1) % 10) : "";
    const button = createButton(key, option.isNew ? `New class: ${option.name}` : option.name, () => chooseOption(option));
    button.ariaPressed = String(!view.isGrid && state.labels[state.at] === option.name);
    return button;
  });
  getElement("classes").replaceChildren(...buttons);
  if (isSearching()) {
    buttons[view.highlightedOption]?.classList.add("highlighted");
    buttons[view.highlightedOption]?.scrollIntoView({block: "nearest"});
  }
}

// The command is shown only while the download holds the present labels.
function renderCommand() {
  const isCurrent = Boolean(round.command) && view.download !== null && view.download.csv === formatCsv();
  getElement("next").hidden = !isCurrent;
  if (isCurrent) getElement("command").value = formatCommand();
}

function render() {
  const labeledCount = state.labels.filter(Boolean).length;
  Object.assign(getElement("bar"), {max: imageCount, value: labeledCount});
  getElement("status").textContent = `${labeledCount} of ${imageCount} labelled.` +
    (labeledCount === imageCount ? " Download them now." : "") +
    (isStored ? "" : " This browser keeps no progress, so download before you leave.");
  getElement("single").hidden = view.isGrid;
  getElement("overview").hidden = !view.isGrid;
  getElement("toggle-grid").textContent = view.isGrid ? "Single" : "Grid";
  if (view.isGrid) {
    renderGrid();
  } else {
    renderImage();
  }
  renderClasses();
  renderCommand();
}

// Events

// The class that a key stands for, if any.
function getKeyLabel(key) {
  if (key === SKIP_LABEL) return SKIP_LABEL;
  if (/^\d$/.test(key)) return state.classes[(Number(key) + 9) % 10];
  if (view.isGrid || key.length !== 1) return undefined;
  return key === "k" ? round.currentLabels?.[state.at] : getSuggestions(state.at)[SUGGESTION_KEYS.indexOf(key)]?.name;
}

function getKeyAction(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey) return key === "z" && !event.altKey ? undoLabels : undefined;
  const label = getKeyLabel(key);
  // A held key must not label images that nobody has seen.
  if (label) return event.repeat ? undefined : () => applyLabel(label);
  const focusSearch = () => getElement("search").focus();
  // Enter keeps its usual meaning on a button that was reached with Tab.
  const confirmsOnEnter = !event.target.matches("button:focus-visible") && !event.repeat;
  return {
    ArrowLeft: () => moveBy(-1),
    ArrowRight: () => moveBy(1),
    Backspace: undoLabels,
    u: undoLabels,
    "/": focusSearch,
    n: focusSearch,
    g: toggleGrid,
    ...(view.isGrid ? {a: selectAll, Enter: confirmsOnEnter && confirmSuggestions} : {z: toggleZoom}),
  }[key];
}

document.onkeydown = event => {
  const action = !event.target.matches("input, textarea") && getKeyAction(event);
  if (action) {
    event.preventDefault();
    action();
  }
};
// A clicked button would keep the focus, and Enter would press it again.
document.onclick = event => {
  if (event.detail > 0) event.target.closest("button")?.blur();
};
getElement("search").onkeydown = event => {
  event.stopPropagation();
  handleSearchKey(event);
};
getElement("search").oninput = () => {
  view.highlightedOption = 0;
  renderClasses();
};
getElement("viewport").onclick = toggleZoom;
getElement("viewport").onwheel = event => {
  event.preventDefault();
  setZoom(view.zoom * 2 ** (-event.deltaY / 300));
};
// The point under the pointer stays in position, so moving the pointer pans a zoomed image.
getElement("viewport").onpointermove = event => {
  const {left, top} = event.currentTarget.getBoundingClientRect();
  getElement("picture").style.transformOrigin = `${event.clientX - left}px ${event.clientY - top}px`;
};
getElement("back").onclick = () => moveBy(-1);
getElement("skip").onclick = () => moveBy(1);
getElement("undo").onclick = undoLabels;
getElement("toggle-grid").onclick = toggleGrid;
getElement("select-all").onclick = selectAll;
getElement("confirm").onclick = confirmSuggestions;
getElement("aside").onclick = () => applyLabel(SKIP_LABEL);
getElement("download").onclick = downloadLabels;
getElement("download-directory").value = "~/Downloads";
getElement("download-directory").oninput = renderCommand;
getElement("copy").onclick = () => {
  getElement("command").select();
  navigator.clipboard?.writeText(getElement("command").value).catch(() => {});
};

// The same round may be open in another tab, or come back through the browser's history.
window.onstorage = window.onpageshow = restoreState;
restoreState();
