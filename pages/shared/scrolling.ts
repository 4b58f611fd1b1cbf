import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A reader this close to the end stays there as messages arrive. */
const NEAR_END_PX = 64;

/** Keeps a list at its end while it or its first child changes size, until the reader scrolls up. */
export function useEnd() {
  const [scroller, following] = [useRef<HTMLDivElement>(null), useRef(true)];
  const [atEnd, setAtEnd] = useState(true);
  const toEnd = () => {
    following.current = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  };
  useLayoutEffect(() => {
    const element = scroller.current as HTMLDivElement;
    let top = 0;
    element.onscroll = () => {
      const near = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX;
      // Only scrolling up leaves the end; content that grows does not.
      following.current = near || (following.current && element.scrollTop >= top);
      top = element.scrollTop;
      setAtEnd(following.current);
    };
    const sizes = new ResizeObserver(() => following.current && toEnd());
    for (const sized of [element, ...element.children]) sizes.observe(sized);
    return () => sizes.disconnect();
  }, []);
  return { scroller, following, atEnd, toEnd };
}

/** Tells the styles what a phone's keyboard leaves in sight, since on iOS it covers the page without resizing it. */
export function fitToViewport(element: HTMLElement): void {
  const fit = () => {
    if (visualViewport?.scale !== 1) return;
    element.style.setProperty("--visible-height", `${visualViewport.height}px`);
    element.style.setProperty("--visible-top", `${visualViewport.offsetTop}px`);
  };
  for (const name of ["resize", "scroll"]) visualViewport?.addEventListener(name, fit);
}

/** Safari marks the Enter that ends a composition only by its key code. */
export const isPlainEnter = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229;
