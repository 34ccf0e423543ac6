// Zoom and search for the picture that flame_svg.c draws. Its frames are in order of start, each before its children.
// Names are only ever read and written as textContent.
"use strict";

const picture = document.documentElement;
const details = document.getElementById("details");
const hint = `${details.textContent} Click a frame to zoom; Esc resets.`;
const frames = Array.from(document.querySelectorAll(".frame"), (element) => ({
    element,
    name: element.querySelector("text").textContent,
    y: Number(element.getAttribute("y")),
    start: Number(element.dataset.start),
    end: Number(element.dataset.start) + Number(element.dataset.total),
}));
let focused = frames[0];

function append(parent, tag, namespace = "http://www.w3.org/1999/xhtml") {
    return parent.appendChild(document.createElementNS(namespace, tag));
}

const corner = append(picture, "foreignObject", picture.namespaceURI);
corner.setAttribute("width", "100%");
corner.setAttribute("height", "32");
const label = append(corner, "label");
const matched = append(label, "output");
const box = append(label, "input");
box.placeholder = "Search (Ctrl+F)";

// The part of the frame that is in view, in percent of the width.
function visiblePart(frame) {
    const scale = 100 / (focused.end - focused.start);
    const start = Math.max(frame.start, focused.start);
    return {x: (start - focused.start) * scale, width: (Math.min(frame.end, focused.end) - start) * scale};
}

// A name such as "operator[]" or "f(int)" is found as it is typed, whatever it means as a pattern.
function matcher(text) {
    let pattern = null;
    try {
        pattern = new RegExp(text);
    } catch {
        // Then it is only text.
    }
    return (name) => text !== "" && (name.includes(text) || Boolean(pattern?.test(name)));
}

function search() {
    const matches = matcher(box.value);
    let percent = 0;
    let countedTo = 0;
    for (const frame of frames) {
        const isFound = frame.element.classList.toggle("found", matches(frame.name));
        if (isFound && frame.start >= countedTo) {
            percent += Math.max(visiblePart(frame).width, 0);
            countedTo = frame.end;
        }
    }
    matched.textContent = box.value ? `${percent.toFixed(1)}% matched` : "";
}

function zoom(target) {
    focused = target;
    const narrowest = (100 * picture.dataset.narrowestLabel) / window.innerWidth;
    for (const frame of frames) {
        const {x, width} = visiblePart(frame);
        if (!frame.element.classList.toggle("hidden", width <= 0)) {
            frame.element.setAttribute("x", `${x}%`);
            frame.element.setAttribute("width", `${width}%`);
            frame.element.classList.toggle("narrow", width < narrowest);
            frame.element.classList.toggle("above", frame.y < focused.y);
        }
    }
    search();
}

for (const frame of frames) {
    frame.element.onclick = () => zoom(frame);
    frame.element.onmouseenter = () => (details.textContent = frame.element.querySelector("title").textContent);
    frame.element.onmouseleave = () => (details.textContent = hint);
}
box.oninput = search;
window.onresize = () => zoom(focused);
window.onkeydown = (event) => {
    if (event.key === "Escape") {
        box.value = "";
        zoom(frames[0]);
    } else if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        box.focus();
    }
};

picture.setAttribute("width", "100%");
details.textContent = hint;
zoom(focused);
