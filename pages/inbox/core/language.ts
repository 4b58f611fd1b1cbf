// The inbox's words. Each is named by its English, and `words.json` has its Spanish and Portuguese.
import type { Schema } from "../../shared/types";
import WORDS from "./words.json";

export type Language = Schema<"Language">;
export type Phrase = keyof typeof WORDS;

export const LANGUAGES: Record<Language, string> = { en: "English", es: "Español", pt: "Português" };
const LOCALES: Record<Language, string> = { en: "en-GB", es: "es", pt: "pt-BR" };

export let language: Language = "en";

/** With none chosen, it is the browser's. */
export function setLanguage(chosen?: Language | null): void {
  const spoken = navigator.languages.map((tag) => tag.slice(0, 2)).find((tag): tag is Language => tag in LANGUAGES);
  language = document.documentElement.lang = chosen ?? spoken ?? "en";
}

/** The browser's own, if it is of this language, since Mexico and Spain write numbers differently. */
export const locale = (): string =>
  (language !== "en" && navigator.languages.find((tag) => tag.startsWith(language))) || LOCALES[language];

export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const text = language === "en" ? phrase : WORDS[phrase][language === "es" ? 0 : 1];
  return text.replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? value.toLocaleString(locale()) : value;
  });
}

export const count = (n: number, one: Phrase, other: Phrase): string => t(n === 1 ? one : other, { n });
