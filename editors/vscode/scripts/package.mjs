// Builds the .vsix, with the server's wheel inside. Usage: npm run package [-- OUTPUT]
// CUDA_LS_URL is the repository's address on GitHub, for the listing's pictures and links.
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix, resolve } from "node:path";
import process from "node:process";
import which from "which";

const extension = resolve(import.meta.dirname, "..");
const checkout = resolve(extension, "../..");
const home = process.env.CUDA_LS_URL;
const stage = await mkdtemp(join(tmpdir(), "cuda-ls-vsix-"));

function buildWheel(folder) {
  const python = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");
  const [program, ...args] = which.sync("uv", { nothrow: true })
    ? ["uv", "build", "--wheel", "--out-dir", folder, checkout]
    : [python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, checkout];
  execFileSync(program, args, { stdio: "inherit" });
}

async function rewrite(name, change) {
  await writeFile(join(stage, name), change(await readFile(join(stage, name), "utf8")));
}

/** An extension's page takes pictures and links only from the web. Without an address they would be broken. */
function withWebLinks(markdown, folder) {
  return markdown.replace(/(!?)\[([^\]]*)\]\((?!https:)([^)\s]+)\)/g, (_, isPicture, label, target) => {
    const address = `${home}/${isPicture ? "raw" : "blob"}/HEAD/${posix.join(folder, target)}`;
    return home ? `${isPicture}[${label}](${address})` : isPicture ? "" : label;
  });
}

try {
  for (const name of ["package.json", "README.md", "icon.png", "schemas", "syntaxes"]) {
    await cp(join(extension, name), join(stage, name), { recursive: true });
  }
  for (const name of ["CHANGELOG.md", "examples"]) {
    await cp(join(checkout, name), join(stage, name), { recursive: true });
  }
  await cp(join(checkout, "docs/images"), join(stage, "images"), { recursive: true });
  // The stage holds only what ships; without this file, vsce warns.
  await writeFile(join(stage, ".vscodeignore"), "**/.gitignore\n");
  await rewrite("README.md", (text) => withWebLinks(text, "editors/vscode"));
  await rewrite("CHANGELOG.md", (text) => withWebLinks(text, "."));
  if (home) {
    const links = { repository: { type: "git", url: `${home}.git` }, homepage: home, bugs: { url: `${home}/issues` } };
    await rewrite("package.json", (text) => JSON.stringify({ ...JSON.parse(text), ...links }, null, 2));
  }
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
