// Messages quote the project's own text, which must not become links or icons.

/** A notification makes a link of `[text](command:...)`. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

export function messageOf(error: unknown): string {
  return withoutLinks(error instanceof Error ? error.message : String(error));
}
