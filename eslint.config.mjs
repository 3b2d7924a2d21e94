import { createRequire } from "node:module";

// .ci/run installs the linter with its other tools, outside the tree.
const require = createRequire(`${process.env.AGENTS}/`);
const [js, typescript, globals] = ["@eslint/js", "typescript-eslint", "globals"].map(require);

export default [
  { ignores: ["target", "**/dist"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
