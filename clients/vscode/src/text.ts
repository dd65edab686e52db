/** VS Code finds markup in some plain strings. These keep users' and models' text as text. */

const ZERO_WIDTH_SPACE = "\u200b";

/** For notifications, where `[label](command:...)` would become a link that runs a command. */
export function withoutLinks(text: string): string {
  return text.replace(/\]\((?=\s*[a-z]+:)/gi, `]${ZERO_WIDTH_SPACE}(`);
}

/** For lenses, tree items and the status bar: one line, in which `$(name)` is not an icon. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").replaceAll("$(", `$${ZERO_WIDTH_SPACE}(`).trim();
}

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
