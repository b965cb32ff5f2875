import { hash } from 'node:crypto';

export interface Location {
  readonly script: string;
  readonly line: number;
  readonly lineText: string;
}

/** A text as its author wrote it, and the line of the program on which it starts. */
export interface Section {
  readonly name: string;
  readonly source: string;
  readonly firstLine: number;
}

/** Lua as it is sent, with the way back from its lines to the files that it was made of. */
export class Program {
  readonly sha: string;

  constructor(
    readonly name: string,
    readonly source: string,
    private readonly sections: readonly Section[] = [{ name, source, firstLine: 1 }],
  ) {
    this.sha = hash('sha1', source);
  }

  locate(programLine: number): Location | undefined {
    const section = this.sections.findLast(({ firstLine }) => firstLine <= programLine);
    if (!section) return undefined;
    const line = programLine - section.firstLine + 1;
    const lineText = section.source.split('\n')[line - 1];
    return lineText === undefined ? undefined : { script: section.name, line, lineText };
  }
}
