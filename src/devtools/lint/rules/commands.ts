import { BLOCKING, FORBIDDEN } from '../commands.js';
import type { Report } from '../finding.js';
import type { ParsedScript } from '../parsed-script.js';

export function checkCommands(parsed: ParsedScript, report: Report): void {
  for (const command of parsed.commands) {
    const { name, node } = command;
    if (name === 'KEYS') {
      const message = 'KEYS walks every key on the server while all other clients wait.';
      report('keys-command', node, message, 'Keep the names in a set, or run SCAN from the client.');
    } else if (FORBIDDEN.has(name)) {
      const isTransaction = /^(MULTI|EXEC|DISCARD|(UN)?WATCH)$/.test(name);
      const fix = isTransaction
        ? 'Remove it: no other command runs during a script.'
        : 'Send it from the client.';
      report('forbidden-command', node, `Redis refuses ${name} inside a script.`, fix);
    } else if (BLOCKING.has(name) || (/^XREAD(GROUP)?$/.test(name) && parsed.hasOption(command, 'BLOCK'))) {
      const message = `A script cannot wait: ${name} is refused or returns at once, depending on the server.`;
      report('blocking-command', node, message, 'Use the form that does not block, and wait in the client.');
    }
  }
}
