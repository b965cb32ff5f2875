import type { Node } from 'luaparse';
import type { Report } from '../finding.js';
import type { ParsedScript } from '../parsed-script.js';

/** A library is many scripts in one file, so each of its registered functions is measured alone. */
export function checkLength(
  parsed: ParsedScript,
  report: Report,
  codeLines: number[],
  maxLines: number,
): void {
  const position = new Map(codeLines.map((line, i) => [line, i]));
  const lengthOf = ({ loc }: Node) =>
    (position.get(loc?.end.line ?? 0) ?? 0) - (position.get(loc?.start.line ?? 0) ?? 0) + 1;

  for (const node of parsed.isLibrary ? parsed.registered : [parsed.chunk]) {
    const length = node.type === 'Chunk' ? codeLines.length : lengthOf(node);
    if (length <= maxLines) continue;
    const message = `${length} lines of code are hard to review and to debug on a server; the limit is ${maxLines}.`;
    report(
      'long-script',
      node,
      message,
      'Keep only the steps that must be atomic, and do the rest in the client.',
    );
  }
}
