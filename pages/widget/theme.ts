const ACCENT_DEFAULT = "#2856d8";
/** WCAG's least contrast for body text. */
const CONTRAST_MIN = 4.5;
const WHITE = [255, 255, 255];
const BLACK = [0, 0, 0];
/** The stylesheet's `--raised`: of the backgrounds under accented text, the nearest to the text's own lightness. */
const RAISED = { light: [241, 242, 245], dark: [41, 44, 51] };

/** Sets colours that stay readable whatever the accent is. A theme other than `light` or `dark` follows the system. */
export function applyTheme(root: HTMLElement, accent: string | null, theme?: string): void {
  const colour = channels(accent ?? ACCENT_DEFAULT);
  const system = matchMedia("(prefers-color-scheme: dark)");
  const set = (name: string, value: number[]) => root.style.setProperty(name, `rgb(${value.join(" ")})`);
  const paint = () => {
    const dark = theme === "dark" || (theme !== "light" && system.matches);
    root.classList.toggle("dark", dark);
    set("--accent", colour);
    set("--on-accent", contrast(colour, WHITE) >= CONTRAST_MIN ? WHITE : BLACK);
    set("--ink", dark ? readable(colour, RAISED.dark, WHITE) : readable(colour, RAISED.light, BLACK));
  };
  system.addEventListener("change", paint);
  paint();
}

/** Takes `#rgb` or `#rrggbb`. */
function channels(colour: string): number[] {
  const digits = colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
  return [1, 3, 5].map((at) => Number.parseInt(digits.slice(at, at + 2), 16));
}

function readable(colour: number[], background: number[], towards: number[]): number[] {
  for (let share = 0; share < 1; share += 0.05) {
    const mixed = colour.map((value, at) => Math.round(value + (towards[at] - value) * share));
    if (contrast(mixed, background) >= CONTRAST_MIN) return mixed;
  }
  return towards;
}

function contrast(one: number[], other: number[]): number {
  const [a, b] = [one, other].map((colour) => {
    const [red, green, blue] = colour.map((value) =>
      value <= 10 ? value / 3294.6 : ((value + 14.025) / 269.025) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(a, b) / Math.min(a, b);
}
