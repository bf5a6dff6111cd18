// Which documents concern cuda-ls.
import { languages, type TextDocument } from "vscode";
import buildFileNames from "./build-files.json";

const CUDA_LANGUAGES = ["cuda-cpp", "cuda"];
const CUDA =
  /(?:\b|_)cuda|\bnvcc|__(?:global|device)__|\.cuh?\b|\b(?:cublas|cufft|curand|cusparse|cusolver|cudnn|nccl|nvrtc|cuInit|cuMem)/i;

/** Far stricter, since most Python that says `cuda` only calls a library. */
const CUDA_IN_PYTHON =
  /__global__|\b(?:RawKernel|RawModule|SourceModule|cuda_sources|nvrtcCreateProgram)\b|^%%(?:cu|cuda\w*|(?:write)?file .*\.cuh?)\b/m;

const buildFiles = buildFileNames.map((name) => ({ scheme: "file", pattern: `**/${name}` }));
export const served = [
  ...[...CUDA_LANGUAGES, "c", "cpp"].map((language) => ({ scheme: "file", language })),
  ...CUDA_LANGUAGES.map((language) => ({ scheme: "untitled", language })),
  ...["file", "untitled"].map((scheme) => ({ scheme, language: "python" })),
  ...["python", ...CUDA_LANGUAGES].map((language) => ({ scheme: "vscode-notebook-cell", language })),
  ...buildFiles,
];

export function isServed(document: TextDocument): boolean {
  return languages.match(served, document) > 0;
}

/** Another server has these, and cuda-ls only their CUDA. */
export function isPython(document: TextDocument): boolean {
  return document.languageId === "python" && languages.match(buildFiles, document) === 0;
}

/** A rough look, to keep the server out of projects that have no CUDA. The server has the last word. */
export function mentionsCuda(document: TextDocument): boolean {
  return (
    isServed(document) &&
    (CUDA_LANGUAGES.includes(document.languageId) ||
      document.fileName.endsWith("cuda-ls.toml") ||
      (isPython(document) ? CUDA_IN_PYTHON : CUDA).test(document.getText()))
  );
}
