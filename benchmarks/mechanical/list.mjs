// Prints, as JSON, every mutant that Stryker would make of the files that are named.
import { readFileSync } from "node:fs";
import { Instrumenter } from "@stryker-mutator/instrumenter";

const silent = { debug() {}, info() {}, isDebugEnabled: () => false };
const files = process.argv.slice(2).map((name) => ({ name, content: readFileSync(name, "utf8"), mutate: true }));
const options = { plugins: null, excludedMutations: [], ignorers: [] };
const { mutants } = await new Instrumenter(silent).instrument(files, options);
console.log(JSON.stringify(mutants));
