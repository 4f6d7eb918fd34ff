// Calls to the server, with its key.

import { ask } from "./common.js";

const PATIENCE = 60_000; // milliseconds in which nothing moves
const ABSENT = "The server does not answer. Is “replique serve” still running?";
const fitsHeader = (key) => /^[ -~]+$/.test(key);
let unlocking;

// The link that the server prints holds the key, which should not stay in the address bar.
export function takeKey() {
  const key = location.hash.match(/^#key=([!-~]+)$/)?.[1];
  if (!key) return;
  localStorage.secret = key;
  history.replaceState(null, "", location.pathname);
}

// Unlike `fetch`, this tells how far an upload has come.
function send(method, path, body, { key = localStorage.secret, onProgress, signal } = {}) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "arraybuffer" });
  const isJson = body && !(body instanceof Blob);
  let timer;
  const wait = () => (clearTimeout(timer), (timer = setTimeout(() => request.abort(), PATIENCE)));
  request.open(method, path);
  if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
  if (isJson) request.setRequestHeader("Content-Type", "application/json");
  request.onprogress = wait;
  request.upload.onprogress = ({ loaded, total }) => (wait(), onProgress?.(loaded / total));
  signal?.addEventListener("abort", () => request.abort());
  wait();
  request.send(isJson ? JSON.stringify(body) : body);
  return new Promise((resolve, reject) => {
    request.onloadend = () => (clearTimeout(timer), request.status ? resolve(request) : reject(Object.assign(new Error(ABSENT), { isAbsent: true })));
  });
}

// Sends JSON or a file, and returns JSON or a file. It asks for the key if the server wants one.
export async function call(method, path, body, options) {
  const key = localStorage.secret;
  const request = await send(method, path, body, options);
  if (request.status === 401) {
    if (key === localStorage.secret) await (unlocking ??= unlock().finally(() => (unlocking = null)));
    return call(method, path, body, options);
  }
  const isJson = request.getResponseHeader("Content-Type")?.includes("json") && request.status !== 204;
  const answer = await new Response(request.response)[isJson ? "json" : "blob"]();
  if (request.status < 400) return answer;
  throw Object.assign(new Error(answer.error?.message ?? ABSENT), { code: answer.error?.code });
}

async function unlock() {
  let isOpen = false;
  const note = "Open the link that “replique serve” printed, or paste its key here.";
  await ask({ title: "This needs the server’s key", note, text: "", button: "Unlock", type: "password" }, async (key) => {
    isOpen = fitsHeader(key) && (await send("GET", "/api/taught", null, { key })).status !== 401;
    if (!isOpen) throw new Error("That is not the key. Try again.");
    localStorage.secret = key;
  });
  if (!isOpen) throw new Error("This needs the server’s key. Open the link that “replique serve” printed.");
}
