// A slider that shows nothing until it is moved, so that no starting value can anchor the answer.
"use strict";

const THUMB = 28; // pixels, as in style.css
const TAP = 8; // a finger that moves fewer pixels has not moved

/** Return the input, and a function that moves it by steps. `onMove` gets undefined for no answer. */
function sliderOf({ least, most, step }, attributes, onMove) {
  let answer, finger;
  const set = (value) => {
    input.value = value ?? (least + most) / 2;
    answer = value === undefined ? value : exact(Number(input.value));
    input.classList.toggle("untouched", answer === undefined);
    onMove(answer);
  };
  // Browsers differ in what a finger does to a slider, and some move it as the page is scrolled.
  const accept = () => set(finger ? answer : input.value);
  const follow = ({ clientX }) => {
    const { left, width } = input.getBoundingClientRect();
    set(least + ((clientX - left - THUMB / 2) / (width - THUMB)) * (most - least));
  };
  const travel = ({ clientX, clientY }) => [Math.abs(clientX - finger.clientX), Math.abs(clientY - finger.clientY)];
  const lift = () => setTimeout(() => (finger = undefined));
  const input = element("input", {
    type: "range", class: "untouched", min: least, max: most, step, value: (least + most) / 2, ...attributes,
    input: accept, change: accept, touchend: lift, touchcancel: lift,
    click: (event) => event.detail > 1 || accept(),
    pointerdown: ({ pointerType, clientX, clientY }) => {
      finger = pointerType === "touch" ? { clientX, clientY, before: answer } : undefined;
    },
    pointermove: (event) => {
      if (!finger) return;
      const [across, down] = travel(event);
      if ((finger.slides ||= across > Math.max(TAP, down))) follow(event);
    },
    pointerup: (event) => finger && (finger.slides || Math.max(...travel(event)) <= TAP) && follow(event),
    pointercancel: () => finger && set(finger.before), // the browser has taken it for a scroll
  });
  return [input, (steps) => set(Number(input.value) + steps * step)];
}
