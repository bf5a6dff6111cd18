// Builds the .vsix, with the server's wheel inside. Usage: npm run package [-- OUTPUT]
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import process from "node:process";
import which from "which";

const extension = resolve(import.meta.dirname, "..");
const checkout = resolve(extension, "../..");
const stage = await mkdtemp(join(tmpdir(), "cuda-ls-vsix-"));

function buildWheel(folder) {
  const python = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");
  const [program, ...args] = which.sync("uv", { nothrow: true })
    ? ["uv", "build", "--wheel", "--out-dir", folder, checkout]
    : [python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, checkout];
  execFileSync(program, args, { stdio: "inherit" });
}

try {
  for (const name of ["package.json", "README.md", "icon.png", "schemas"]) {
    await cp(join(extension, name), join(stage, name), { recursive: true });
  }
  // The stage holds only what ships; without this file, vsce warns.
  await writeFile(join(stage, ".vscodeignore"), "**/.gitignore\n");
  // An extension's page loads pictures only from the web, and would show a broken one.
  const readme = await readFile(join(stage, "README.md"), "utf8");
  await writeFile(join(stage, "README.md"), readme.replace(/^!\[.*$/gm, ""));
  buildWheel(join(stage, "server"));
  await build({
    entryPoints: [join(extension, "src/extension.ts")],
    outfile: join(stage, "dist/extension.js"),
    bundle: true,
    minify: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
  });
  await createVSIX({
    cwd: stage,
    packagePath: resolve(process.argv[2] ?? "cuda-ls.vsix"),
    dependencies: false,
    allowMissingRepository: true,
    skipLicense: true,
  });
} finally {
  await rm(stage, { recursive: true });
}
