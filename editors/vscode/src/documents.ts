// Which documents concern cuda-ls.
import { languages, type TextDocument } from "vscode";
import buildFileNames from "./build-files.json";

const CUDA_LANGUAGES = ["cuda-cpp", "cuda"];
const CUDA =
  /(?:\b|_)cuda|\bnvcc|__(?:global|device)__|\.cuh?\b|\b(?:cublas|cufft|curand|cusparse|cusolver|cudnn|nccl|nvrtc|cuInit|cuMem)/i;

const buildFiles = buildFileNames.map((name) => ({ scheme: "file", pattern: `**/${name}` }));
export const served = [
  ...[...CUDA_LANGUAGES, "c", "cpp"].map((language) => ({ scheme: "file", language })),
  ...CUDA_LANGUAGES.map((language) => ({ scheme: "untitled", language })),
  ...buildFiles,
];

export function isServed(document: TextDocument): boolean {
  return languages.match(served, document) > 0;
}

/** A rough look, to keep the server out of projects that have no CUDA. The server has the last word. */
export function mentionsCuda(document: TextDocument): boolean {
  return (
    isServed(document) &&
    (CUDA_LANGUAGES.includes(document.languageId) ||
      document.fileName.endsWith("cuda-ls.toml") ||
      CUDA.test(document.getText()))
  );
}
