// Zoom and search for the picture that flame_svg.c draws. Its frames are in order of start, each before its children.
// A browser is slow to lay out thousands, so only those are shown that are near the window and wide enough to see.
// Names are only ever read and written as textContent.
"use strict";

const picture = document.querySelector("svg"); // the root, unless a notebook has put it into a page
const details = document.getElementById("details");
const hint = `${details.textContent} Click a frame to zoom; Esc resets.`;
const frames = Array.from(document.querySelectorAll(".frame"), (element) => ({
    element,
    tip: element.firstChild.textContent,
    label: element.lastChild.textContent,
    y: Number(element.getAttribute("y")),
    start: Number(element.getAttribute("data-start")),
    end: Number(element.getAttribute("data-start")) + Number(element.getAttribute("data-total")),
    isShown: !element.classList.contains("hidden"),
}));
const byElement = new Map(frames.map((frame) => [frame.element, frame]));
const NARROWEST_PX = 0.5;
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

function draw() {
    const pixel = 100 / window.innerWidth;
    const top = window.scrollY - window.innerHeight;
    const bottom = window.scrollY + 2 * window.innerHeight;
    const few = frames.length < 1000;
    for (const frame of frames) {
        const {x, width} = visiblePart(frame);
        const isShown = few ? width > 0 : width >= NARROWEST_PX * pixel && frame.y >= top && frame.y <= bottom;
        const classes = frame.element.classList;
        if (isShown !== frame.isShown) {
            frame.isShown = !classes.toggle("hidden", !isShown);
        }
        if (isShown) {
            frame.element.setAttribute("x", `${x}%`);
            frame.element.setAttribute("width", `${width}%`);
            classes.toggle("narrow", width < picture.dataset.narrowestLabel * pixel);
            classes.toggle("above", frame.y < focused.y);
            classes.toggle("found", frame.isFound);
        }
    }
}

// A tip begins with the full name.
function search() {
    const matches = matcher(box.value);
    let percent = 0;
    let countedTo = 0;
    for (const frame of frames) {
        frame.isFound = matches(frame.label) || matches(frame.tip.slice(0, frame.tip.lastIndexOf(": ")));
        if (frame.isFound && frame.start >= countedTo) {
            percent += Math.max(visiblePart(frame).width, 0);
            countedTo = frame.end;
        }
    }
    matched.textContent = box.value ? `${percent.toFixed(1)}% matched` : "";
    draw();
}

function zoom(target) {
    focused = target;
    search();
}

const frameAt = (event) => byElement.get(event.target.closest(".frame"));
picture.onclick = (event) => zoom(frameAt(event) ?? focused);
picture.onmouseover = (event) => (details.textContent = frameAt(event)?.tip ?? hint);
window.onscroll = draw;
box.oninput = search;
window.onresize = draw;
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
