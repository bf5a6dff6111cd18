// Prints the Python that the extension would install with, or the output of the program that is named.
import { findPython } from "../../editors/vscode/src/pythons";
import { runner } from "../../editors/vscode/src/running";

const run = runner({ cwd: process.cwd() }, console.error);
const [program, ...args] = process.argv.slice(2);
void (program ? run(program, args) : findPython(run, false)).then(console.log);
