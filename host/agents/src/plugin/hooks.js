// It stands for the line that `callgate install` writes at the top of a plug-in.

/** @type {{command: string, args: string[]}[]} */
export const HOOKS = [];
